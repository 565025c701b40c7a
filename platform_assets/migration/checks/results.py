"""Turns what a check yields into its result, and applies the config's waivers."""

from platform_assets.migration.checks.rule import CheckOutput
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.findings import DATABASE, Finding, NotCompared, Result, Scope


def result_of(config: Config, family: str, rule: str, table: str, output: CheckOutput) -> Result:
    produced = list(output)
    waivers = [each for each in config.accepted if each.check == rule]
    findings, used = [], set()
    for finding in produced:
        if isinstance(finding, Finding):
            matching = [each for each in waivers if each.matches(_names(config, table, finding))]
            used.update(matching)
            # A waiver that names its table has a more exact reason than one for any table.
            reason = min(matching, key=lambda each: each.is_for_any_table).reason if matching else None
            findings.append(finding.model_copy(update={"table": table, "rule": rule, "waived": reason}))
    scope = next((each for each in produced if isinstance(each, Scope)), None)
    # This is the one rule that runs on a table whichever families do.
    if rule == "table_present" and config.by_label[table].skip_columns:
        scope = Scope(skipped_columns=list(config.by_label[table].skip_columns))
    return Result(
        family=family,
        rule=rule,
        table=table,
        findings=findings,
        notes=[each for each in produced if isinstance(each, str) and not isinstance(each, NotCompared)],
        not_compared=[str(each) for each in produced if isinstance(each, NotCompared)],
        scope=scope,
        waivers={str(each): each in used for each in waivers},
    )


def _names(config: Config, label: str, finding: Finding) -> list[str]:
    """The names by which a waiver may refer to what the finding is about."""
    if label == DATABASE:
        return [finding.column, finding.column.rpartition(".")[2]] if finding.column else []
    table = config.by_label[label]
    names = [label]
    for schema, name in (
        (table.schema_name or config.target.schema_name, table.name),
        (table.source_schema or config.source.schema_name, table.source_table or table.name),
    ):
        names += [name, f"{schema}.{name}"] if schema else [name]
    return names
