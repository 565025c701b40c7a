"""`platform-assets dev`, with its daemon, seen through a real browser."""

import os
import shutil
import time
from datetime import timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from platform_assets.metrics.days import yesterday
from platform_assets_tests.home import HEADER, extra, item, purchase

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
SOLD = yesterday() - timedelta(days=2)


@pytest.fixture
def ui(home, dev):
    home.settings(f"ingest: {{quiet_seconds: 1}}\ngmv: {{start_date: {SOLD}}}")
    home.source()
    return dev()


def test_dropped_files_become_gold_and_the_ui_shows_it(home, ui):
    home.drop_feeds([purchase(1, amount="1234.56", released=SOLD)], [extra(1)], [item(1)])
    home.drop(HEADER + "1,Ana,<b>**bold**</b>,2026-01-25\n")
    deadline = time.monotonic() + 300
    while not home.gmv() and time.monotonic() < deadline:
        time.sleep(1)
    assert home.gmv() == [f"{SOLD},nacional,1234.56"]

    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("The pipeline ran. Install Chromium to check the UI too.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"]).new_page()
        page.route(lambda url: not url.startswith(ui), lambda route: route.abort())
        for path, text in (
            ("/locations/platform_assets/asset-groups/gmv", "purchase_clean"),
            (f"/assets/gold/daily_gmv?view=partitions&partition={SOLD}", "1234.56"),
            ("/assets/silver/purchase_clean?view=checks&checkDetail=total_matches_item", "The total counts as it is"),
            ("/assets/dlq/t?view=events", "<b>**bold**</b>"),
        ):
            page.goto(ui + path)
            expect(page.get_by_text(text).first).to_be_visible(timeout=45_000)
