import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
A_RUN = 120_000


@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not installed")
def test_from_starting_a_run_through_a_pause_and_an_approval_to_the_pdf(keys, move, serve):
    move.target.run("update t set name = case id when 1 then 'a' when 3 then 'c' when 4 then 'd' end")
    web, asked, errors = serve(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"]).new_page()
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        title = page.get_by_role("heading", level=1)

        page.goto(web.url)
        page.get_by_role("link", name="Sign in").click()
        page.get_by_label("Key").fill("api-secret")
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="Start run").click()
        expect(title).to_have_text("Running")
        expect(title).to_have_text("Paused for review", timeout=A_RUN)

        page.get_by_label("Reason").fill("Row 15 was a test order.")
        page.get_by_label("Approver's key").fill("api-secret")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("alert")).to_contain_text("does not have the approver's role")
        page.get_by_label("Approver's key").fill("lead-secret")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#sign-offs")).to_contain_text("Row 15 was a test order.", timeout=A_RUN)
        expect(page.get_by_text("Accepted by lead").first).to_be_visible()
        expect(page.get_by_role("link", name="Open in Dagster")).to_have_attribute(
            "href", re.compile(r"^http://127.0.0.1:3000/runs/[\w-]{36}$")
        )

        with page.expect_download() as download:
            page.get_by_role("link", name="Download PDF").click()
        assert download.value.path().read_bytes().startswith(b"%PDF")

        page.get_by_role("link", name="Browse differences").click()
        page.get_by_label("Kind").select_option("missing")
        page.get_by_role("button", name="Filter").click()
        expect(page.locator("#differences")).to_contain_text("no such row")
    assert errors == []
    assert [url for url in asked if not url.startswith(web.url) or "secret" in url] == []
