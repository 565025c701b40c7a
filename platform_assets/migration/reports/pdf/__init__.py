"""`<run_id>.pdf`: the JSON report, laid out for a manager, with the verdict on the first page.

`pages` puts the sections in order: `cover`, `evidence`, `charts` and `record`. They read the report through `facts` and
are built from `blocks`. Underneath, `text`, `letters` and `fonts` draw users' text so that no character is lost.
"""

from platform_assets.migration.reports.pdf.pages import write

__all__ = ["write"]
