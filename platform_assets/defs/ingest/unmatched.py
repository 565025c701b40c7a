"""The inbox as an asset, whose check warns of the files that no source takes."""

from collections.abc import Sequence

import dagster as dg

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.defs import resources
from platform_assets.defs.steps import cut_table, open_step
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.sources.source import Source
from platform_assets.services import ingest

INBOX, CHECK = dg.AssetKey(["inbox", "files"]), "no_unmatched_files"


def unmatched_check(unmatched: Sequence[Load], console: ConsoleLinks) -> dg.AssetCheckEvaluation:
    if not unmatched:
        return _evaluation(True, "Every file in the inbox has a source.", {})
    rows = [{"file": file.message} for file in unmatched]
    metadata = {
        **cut_table("unmatched", rows, console.files()),
        "what_to_do": dg.MetadataValue.text("Rename or remove each file, or declare a source that matches it."),
        "console": dg.MetadataValue.url(console.files()),
    }
    return _evaluation(False, "The inbox has files that no source takes.", metadata)


def unreadable_check(error: Exception) -> dg.AssetCheckEvaluation:
    return _evaluation(False, "The inbox cannot be read.", {"cause": dg.MetadataValue.text(str(error))})


def _evaluation(passed: bool, description: str, metadata: dict[str, dg.MetadataValue]) -> dg.AssetCheckEvaluation:
    return dg.AssetCheckEvaluation(
        asset_key=INBOX,
        check_name=CHECK,
        passed=passed,
        severity=dg.AssetCheckSeverity.WARN,
        description=description,
        metadata=metadata,
    )


def inbox_definitions(sources: Sequence[Source]) -> dg.Definitions:
    description = "Warns while the inbox has a file that no source takes. `files_in_inbox` keeps it up to date."

    @dg.asset_check(asset=INBOX, name=CHECK, description=description, required_resource_keys=resources.KEYS)
    def no_unmatched_files(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
        with open_step(context) as step:
            found = unmatched_check(ingest.find_files(step.project, sources).unmatched, step.project.console)
        return dg.AssetCheckResult(
            passed=found.passed, severity=found.severity, description=found.description, metadata=found.metadata
        )

    inbox = dg.AssetSpec(INBOX, description="The files that wait to be loaded.", group_name="inbox")
    return dg.Definitions(assets=[inbox], asset_checks=[no_unmatched_files])
