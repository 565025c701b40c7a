from playwright.sync_api import expect


def sign_in(visitor, key):
    visitor.type("Key", key)
    visitor.press("Sign in")


def test_signing_in_keeps_the_page_and_what_was_typed_and_so_does_an_ended_session(keys, move, serve, visit):
    web, _ = serve(), move.validate("r")
    visitor = visit(web, "/report/r")
    page = visitor.page
    visitor.type("Reason", "Row 15 is a real order.")
    visitor.type("Approver's key", "half-a-secret")
    visitor.follow("Sign in")
    assert "secret" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    sign_in(visitor, "lead-secret")
    expect(page).to_have_url(f"{web.url}/report/r")
    expect(page.get_by_label("Reason")).to_have_value("Row 15 is a real order.")
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0

    page.context.clear_cookies()
    visitor.press("Reject")
    visitor.press("Cancel")
    visitor.sees("You need a valid key")
    visitor.press("Reject")
    sign_in(visitor, "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("That key is not known")
    sign_in(visitor, "dba-secret")
    expect(page.locator("#sign-offs")).to_contain_text("Row 15 is a real order.")
    visitor.sees("dba rejected it")


def test_a_page_that_needs_a_key_opens_after_signing_in_and_stays_on_this_server(people, serve, visit):
    web = serve()
    for path, text in (("/migrations?page=2", "No runs to show"), (f"//127.0.0.1:{web.port}/migrations", "Not Found")):
        visitor = visit(web, path)
        sign_in(visitor, "rita-secret")
        visitor.sees(text)
        assert visitor.page.url == web.url + path


def test_a_link_from_another_site_finds_the_session(people, serve, visit):
    web = serve()
    visitor = visit(web, key="rita-secret")
    visitor.page.goto(f"data:text/html,<a href='{web.url}/migrations'>Open</a>")
    visitor.follow("Open")
    visitor.sees("No runs to show")
