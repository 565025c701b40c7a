"""The reconciliation rules by themselves, for a copy that the platform has made. Nothing is stored, and no gate pauses."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.findings import Result
from platform_assets.migration.run.attempts import Attempt
from platform_assets.migration.run.record import Plan, Request, Run
from platform_assets.migration.run.stages import Checker


def prove(original: Path, copy: Path, keys: Mapping[str, Sequence[str]], scratch: Path, memory_mb: int) -> list[Result]:
    """Both are folders of `<table>.parquet`, and `keys` has each table's key."""
    endpoints = {
        "source": {"type": "parquet", "database": str(original)},
        "target": {"type": "parquet", "database": str(copy)},
    }
    config = Config.model_validate(
        endpoints | {"tables": [{"name": name, "pk": list(key)} for name, key in keys.items()]}
    )
    run = Run(
        run_id="proof",
        request=Request(config="", force=True),
        config_fingerprint=config.fingerprint,
        source=config.source.label,
        target=config.target.label,
        mode="cutover",
        plan=Plan(tables=list(keys), families=["reconciliation"]),
        started_at=datetime.now(UTC),
    )
    attempt = Attempt(run=run)
    checker = Checker(config, attempt, scratch, scratch, memory_mb)
    found = {table.name: table.stages for table in checker.check(attempt.due(config))}
    return [result for name in keys for stage in found[name] for result in stage.results]
