"""A table of which only some buckets and columns are copied gives all that its full copy does."""

import random
from decimal import Decimal
from types import SimpleNamespace

import duckdb
import polars as pl
import pytest

from platform_assets.migration.checks import bounds, column_values, table_values
from platform_assets.migration.config.thresholds import Thresholds
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.findings import Finding
from platform_assets.migration.snapshot import extraction, hashing
from platform_assets.migration.snapshot.pairing import Pair, Pairing
from platform_assets.migration.snapshot.table_snapshot import Snapshot

ROWS = 900
KEYS = ("id int primary key", "id int primary key", "id int unique")
TABLE = """create table {t} ({key}, email varchar(40), city varchar(20), code varchar(9), amount decimal(9,2),
    flag boolean, note varchar(40), updated_at {timestamp});
    insert into {t} select n, concat('user', n, '@example.com'), concat('City ', mod(n, 7)), concat('AB-', 100 + mod(n, 300)),
    mod(n * 37, 1000) / 4.0, mod(n, 9) = 0, case when mod(n, 10) > 0 then md5(concat(n)) end,
    timestamp '2020-01-01 00:00:00' + {hours} from {numbers}"""
SPELLINGS = {
    "postgresql": {
        "timestamp": "timestamp",
        "hours": "n * interval '1 hour'",
        "numbers": f"generate_series(1, {ROWS}) n",
    },
    "mariadb": {
        "timestamp": "datetime",
        "hours": "interval n hour",
        "numbers": f"(select seq n from seq_1_to_{ROWS}) s",
    },
}
DAMAGE = (
    "delete from {t} where {rows}",
    "delete from {t} where id between {n} and {n} + 3",
    f"delete from {{t}} where id > {ROWS - 3}",
    "update {t} set id = id + 6400 where {rows}",
    "update {t} set email = concat(email, 'x') where {rows}",
    "update {t} set email = 'nobody' where {rows}",
    "update {t} set city = 'City 3' where {rows}",
    "update {t} set city = 'Elsewhere' where {rows}",
    "update {t} set code = 'AB-101' where {rows}",
    "update {t} set code = lower(code) where {rows}",
    "update {t} set amount = amount + 5000 where {rows}",
    "update {t} set amount = round(amount) where {rows}",
    "update {t} set flag = true where {rows}",
    "update {t} set note = null where {rows}",
    "update {t} set note = '' where note is null and {rows}",
    "update {t} set updated_at = '2019-01-01' where {rows}",
)
PROFILES = {"null_rates", "cardinality", "distribution", "format_consistency", "near_duplicates", "cdc_lag"}


def outcome(move):
    run = move.validate(force=True)
    assert not run.errors, run.errors[0]
    # The files of differences and of repairs are named by their contents.
    return {(each.table, each.rule): (each.findings, each.not_compared) for each in run.results}, run.tables


@pytest.mark.parametrize(("target", "tables", "seed"), [("postgresql", 16, 1), ("mariadb", 4, 2)])
def test_findings_differences_causes_and_repairs_are_those_of_the_full_copy(between, monkeypatch, target, tables, seed):
    move, chance = between("postgresql", target), random.Random(seed)
    names, scripts = [f"t{number}" for number in range(tables)], ([], [])
    for number, name in enumerate(names):
        key = chance.choice(KEYS)
        for script, database in zip(scripts, (move.source, move.target), strict=True):
            script.append(TABLE.format(t=name, key=key, **SPELLINGS[database.engine]))
            if number == 1 and target == "postgresql":
                script.append(f"update {name} set updated_at = 'infinity' where id = 5")
        for damage in (DAMAGE[(number + 2 * seed) % len(DAMAGE)], *chance.sample(DAMAGE, chance.randrange(2))):
            n = chance.randrange(1, 800)
            # Both engines' buckets are made of these, or they would be too many for a partial copy.
            bucket = "(hashint8(id) & 63)" if target == "postgresql" else "mod(id, 61)"
            rows = chance.choice([f"id = {n}", f"{bucket} = {n % 61}", f"{bucket} < 12"])
            scripts[1].append(damage.format(t=name, n=n, rows=rows))
    move.source.run("; ".join(scripts[0]))
    move.target.run("; ".join(scripts[1]))
    move.configure(f"tables: [{', '.join(f'{{name: {name}, pk: id, sla_freshness_hours: 1}}' for name in names)}]")
    monkeypatch.setattr(hashing, "BUCKETS", 64)
    monkeypatch.setattr(hashing, "_PRIME", 61)
    full = outcome(move)

    choices, choose = [], bounds.choose_columns
    monkeypatch.setattr(extraction, "SMALL_TABLE_ROWS", 0)
    monkeypatch.setattr(bounds, "choose_columns", lambda *given: choices.append(choose(*given)) or choices[-1])
    assert outcome(move) == full
    assert len(choices) >= tables - 2
    if target == "postgresql":
        assert {bool(each.whole) for each in choices} == {True, False}
        assert {each.rule for each in move.last.findings} >= PROFILES


def values(chance, count):
    """Few or many distinct ones, evenly or not, with any share of NULLs."""
    low, span, nulls = chance.choice([0, 0, 3]), chance.choice([1, 2, 5, 40, 900]), chance.choice([0, 0, 0.1, 1])
    skew = chance.choice([1, 4])
    return [None if chance.random() < nulls else str(low + int(span * chance.random() ** skew)) for _ in range(count)]


def test_no_profile_has_a_finding_on_a_settled_column_whatever_the_other_rows_hold(tmp_path):
    chance, settled, found = random.Random(3), 0, 0
    columns = [ColumnMetadata(f"c{at}", kind) for at, kind in enumerate(["integer", "text"] * 3)]
    pairs, described = [Pair(each, each, each.name) for each in columns], TableMetadata("t", None, tuple(columns))
    rules = (table_values.null_rates, column_values.null_change, column_values.cardinality, column_values.distribution)
    database = duckdb.connect(config={"threads": 1})

    def rows(count):
        return pl.DataFrame({each.slot: pl.Series(values(chance, count), dtype=pl.String) for each in pairs})

    def create(name, *frames):
        database.from_arrow(pl.concat(frames).to_arrow()).to_view("rows")
        database.execute(f"create or replace table {name} as from rows")

    for _ in range(40):
        limits = Thresholds(
            null_rate_delta_pct=Decimal(chance.choice([0, 1, 5, 100])),
            cardinality_change_pct=Decimal(chance.choice([0, 10, 100])),
            distribution_drift_pvalue=chance.choice([0, 0.05, 0.5, 0.99]),
        )
        config = SimpleNamespace(limits=limits)
        alike, shared = rows(chance.choice([5, 60, 400])), rows(chance.choice([0, 3, 300]))
        own = {side: rows(chance.choice([0, 1, 4, 30])) for side in ("source", "target")}
        sizes = {side: alike.height + shared.height + each.height for side, each in own.items()}
        snapshot = Snapshot(tmp_path, described, described, Pairing(pairs, [], [], [], [], [], None), sizes)
        for side, each in own.items():
            create(side, alike, each)
        choice = bounds.choose_columns(config, database, snapshot)

        for side, each in own.items():
            create(side, alike, each, shared)
        table = Comparison(config, None, snapshot, 160, _database=database)
        table.unequal = pairs
        flagged = {each.column for rule in rules for each in rule.check(table) if isinstance(each, Finding)}
        assert not flagged & {each.name for each in choice.settled}
        settled, found = settled + len(choice.settled), found + len(flagged)
    assert min(settled, found) > 40
