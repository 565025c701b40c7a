import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from platform_assets_tests.web.browser.visitor import Visitor

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
WIDTHS = {"desktop": 1280, "phone": 375}

expect.set_options(timeout=120_000)  # A change is a whole run.


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


@pytest.fixture(params=WIDTHS)
def visit(browser, request):
    """Opens a server's page in a window of its own, signed in with the key if there is one."""
    visitors = []

    def open_page(web, path="/", key=None):
        visitor = Visitor(browser, web.url, WIDTHS[request.param])
        visitors.append(visitor)
        if key:
            assert visitor.page.request.post(f"{web.url}/api/session", data={"key": key}).ok
        visitor.page.goto(web.url + path)
        return visitor

    yield open_page
    for visitor in visitors:
        visitor.page.context.close()
        assert visitor.errors == []
