import re

from playwright.sync_api import expect

from platform_assets.migration.run.run_store import RunStore
from platform_assets.storage.locks import local_lock


def test_one_person_starts_a_run_and_another_approves_it(people, move, serve, visit):
    move.target.run("update t set name = case id when 1 then 'a' when 3 then 'c' when 4 then 'd' end")
    web = serve()
    carl = visit(web, "/migrations", "carl-secret")
    carl.press("Start run")
    expect(carl.page.get_by_role("heading", level=1)).to_have_text("Paused for review")
    carl.sees("Started by Carl")
    carl.type("Reason", "It is my own run.")
    carl.type("Approver's key", "carl-secret")
    carl.press("Approve")
    carl.sees("does not have the approver's role")

    abe = visit(web, carl.page.url.removeprefix(web.url), "abe-secret")
    abe.type("Reason", "Row 15 was a test order.")
    abe.press("Approve")
    expect(abe.page.locator("#sign-offs")).to_contain_text("Row 15 was a test order.")
    for text in ("Accepted by Abe", "Started by Carl", "This run decides go-live"):
        abe.sees(text)
    expect(abe.page.get_by_role("link", name="Open in Dagster")).to_have_attribute(
        "href", re.compile(r"^http://127.0.0.1:3000/runs/[\w-]{36}$")
    )
    with abe.page.expect_download() as download:
        abe.press("Download PDF", "link")
    assert download.value.path().read_bytes().startswith(b"%PDF")

    abe.follow("Browse differences")
    abe.type("Key", " 15 ")
    abe.press("Exact match", "checkbox")
    with abe.page.expect_navigation():
        abe.press("Filter")
    abe.sees("no such row")


def test_the_start_form_outlasts_the_end_of_a_run(home, move, serve, visit):
    run, run_store = move.validate("r"), RunStore(home.project)
    run_store.save(run.model_copy(update={"state": "running"}))
    with local_lock(home.project.work, "migration-r"):
        visitor = visit(serve())
        visitor.sees("Running")
        visitor.type("Instruction", "row counts")
        run_store.save(run)
    visitor.sees("Paused for review")
    expect(visitor.page.get_by_label("Instruction")).to_have_value("row counts")
    expect(visitor.page.get_by_label("Instruction")).to_be_focused()
