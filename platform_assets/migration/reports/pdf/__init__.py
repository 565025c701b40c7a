"""`<run_id>.pdf`: the JSON report, laid out for a manager. The verdict is on the first page."""

from platform_assets.migration.reports.pdf.pages import write

__all__ = ["write"]
