"""Names the reason, the file and the line behind each movement of a custom metric."""

from collections.abc import Collection, Mapping, Sequence

import duckdb
import pyarrow as pa

from platform_assets.core.queries import identifier, literal, read_parquet
from platform_assets.core.wording import listed
from platform_assets.metrics.custom.inputs import LINE_BITS, origin
from platform_assets.metrics.custom.movements import origins_in
from platform_assets.metrics.lake import BRONZE_OPTIONS, Lake
from platform_assets.metrics.loads import LoadLog

_FILES_NAMED = 5


def register_loads(
    session: duckdb.DuckDBPyConnection, log: LoadLog, came: Collection[int], went: Collection[int]
) -> None:
    names = pa.array([load.file for load in log.by_id.values()], pa.string())
    session.register("_files", pa.table({"_load": pa.array(log.by_id, pa.int64()), "_file": names}))
    for name, loads in (("came", came), ("went", went)):
        session.execute(f"set variable {name} = ?::bigint[]", [sorted(loads)])


def of_rules(movements: str) -> str:
    return (
        f"select moved.* exclude (_origin), 'rules changed' as reason, _file as file, {_line('_origin')} as line, "
        f"_load as load_id from ({movements}) as moved left join _files on _load = _origin >> {LINE_BITS}"
    )


def _line(origin_column: str) -> str:
    return f"({origin_column} & {2**LINE_BITS - 1})"


def of_loads(
    lake: Lake,
    session: duckdb.DuckDBPyConnection,
    movements: str,
    log: LoadLog,
    between: Collection[int],
    identities: Mapping[str, Sequence[str]],
    first_only: bool,
) -> str:
    """`between` has the loads that came or went, and `identities` the columns that identify each source's rows.

    The rows behind a movement are the entry's own origins in such loads. If it has none, as after a delete, they are
    the rows there with the identity of one of its origins. Failing that, they can only be said to be in those files.
    With `first_only`, an entry is named by the row of its first table alone.
    """
    in_between = f"list_concat({origins_in('_new_origins', 'came')}, {origins_in('_old_origins', 'went')})"
    session.execute(
        "create or replace temp table _moved as "
        f"select *, row_number() over () as _id, {in_between}{'[:1]' if first_only else ''} as _behind from ({movements})"
    )
    session.execute(
        "create or replace temp table _unresolved as "
        "select _id, unnest(list_concat(_old_origins, _new_origins)) as _origin from _moved where len(_behind) = 0"
    )
    files = [log.by_id[load].file for load in sorted(between, reverse=True)]
    any_file = literal(listed(list(dict.fromkeys(files)), _FILES_NAMED)) if files else "null"
    return f"""
        with related as ({_related_rows(lake, session, log, between, identities)}),
        candidates as (
            select _id, unnest(_behind) as _origin from _moved union select _id, _origin from related
        ),
        named as (
            select _id, list(distinct _file order by _file) as _named, count(*) as _rows, max(_origin) as _origin,
                bool_and(list_contains(getvariable('went'), _load)) as _is_undone,
                if(min(_load) = max(_load), max(_load), null) as _only_load
            from candidates join _files on _load = _origin >> {LINE_BITS} group by _id
        )
        select
            _moved.* exclude (_id, _behind, _change, _old_origins, _new_origins),
            if(coalesce(_is_undone, len(getvariable('came')) = 0), 'undone', _change) as reason,
            coalesce(
                array_to_string(_named[:{_FILES_NAMED}], ', ')
                || if(len(_named) > {_FILES_NAMED}, format(' and {{:,}} more', len(_named) - {_FILES_NAMED}), ''),
                {any_file}
            ) as file,
            if(_rows = 1, {_line("named._origin")}, null) as line,
            _only_load as load_id
        from _moved left join named using (_id)"""


def _related_rows(
    lake: Lake,
    session: duckdb.DuckDBPyConnection,
    log: LoadLog,
    between: Collection[int],
    identities: Mapping[str, Sequence[str]],
) -> str:
    found = session.execute(f"select distinct _origin >> {LINE_BITS} from _unresolved").fetchall()
    with_origins = {load for (load,) in found}

    def rows(source: str, loads: Collection[int]) -> str | None:
        paths = [each.bronze_path for each in log.by_id.values() if each.source == source and each.load_id in loads]
        if not paths:
            return None
        lake.files.ensure_local(paths)
        files = read_parquet((lake.data / path for path in paths), f"{BRONZE_OPTIONS}, union_by_name = true")
        columns = ", ".join(map(identifier, identities[source]))
        return f"(select row({columns})::varchar as _identity, {origin('_load_id', '_line')} as _origin from {files})"

    parts = ["select null::bigint as _id, null::bigint as _origin where false"]
    for source in [source for source, columns in identities.items() if columns]:
        own, others = rows(source, with_origins), rows(source, between)
        if own and others:
            parts.append(
                f"select _id, others._origin from _unresolved join {own} as own using (_origin) "
                f"join {others} as others using (_identity)"
            )
    return " union all ".join(parts)
