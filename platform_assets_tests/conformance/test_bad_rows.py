"""Filtering, paging and discarding bad rows on each warehouse."""

import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.dlq import selection
from platform_assets.ingestion.dlq.selection import Selection
from platform_assets.services.dlq import browse
from platform_assets.services.dlq.discard import discard_rows
from platform_assets.services.sources import sources_of
from platform_assets_tests.home import HEADER
from platform_assets_tests.modes import diagnoses, source_of

ODD = "5%_[é]\\'?"


def test_rows_are_selected_exactly_and_stay_discarded(home, monkeypatch):
    def discard(**filters):
        return discard_rows(home.project, sources_of(home.project), Selection("t", **filters), "Zoë", "It's a test")

    monkeypatch.setattr(browse, "PAGE_ROWS", 2)
    monkeypatch.setattr(selection, "_MAX_GROUPS", 2)
    home.source(options="validation_error_threshold=1")
    amounts = [ODD, ODD, "x", "X", ""]
    home.load(HEADER + "".join(f"{at},a,{amount},2026-01-01\n" for at, amount in enumerate(amounts)))
    home.load(HEADER + "9,a,1,2026-01-01\n", "t2.csv")
    with home.stores() as stores, stores.warehouse.reading() as session:
        page = browse.open_page(session, source_of(home), Selection("t"), 2)
    assert ([row.id for row in page.rows], page.has_more) == (["L1-R4", "L1-R5"], True)
    assert (page.common_values[0].value, page.common_values[0].rows) == (ODD, 2)

    assert [discard(column="amount", value=value).rows for value in (ODD, "x", "")] == [2, 1, 1]
    with pytest.raises(ConfigError, match="L1-R4: already discarded by Zoë"):
        discard(ids=((1, 4), (1, 5)))
    home.undo(2)
    assert home.dlq_lines() == [5]
    with home.stores() as stores, stores.warehouse.reading() as session:
        kept = browse.discarded_page(session, "t", 1)
    assert (kept.discarded_rows, kept.rows[0].discarded_by, kept.rows[0].reason) == (4, "Zoë", "It's a test")
    assert "fault" not in str(diagnoses(home))
