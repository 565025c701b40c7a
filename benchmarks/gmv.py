"""Times `demo`, and a backfill of 365 days, as whole commands in new project folders."""

import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path


def timed(folder: str, *arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "platform_assets", *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(f"demo: {timed(folder, 'demo'):.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "platform.yaml").write_text(
            f"gmv: {{start_date: {datetime.now(UTC).date() - timedelta(days=365)}}}"
        )
        timed(folder, "mock", "--purchases", "7000")
        for label, command in (("three feeds", "ingest"), ("365 days", "gmv build"), ("365 days", "gmv show")):
            print(f"{command}, {label}: {timed(folder, *command.split()):.1f} s")
