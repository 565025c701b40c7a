from platform_assets_tests.metrics.custom.shop import build, define, order, send


def test_a_reader_traces_a_figure_and_an_approver_restates_it(home, people, serve, visit):
    define(home, restate="review")
    send(home, "orders_1", order("a", "100.00"), order("b", "25.00", day=11, store="<b>shop</b>"))
    build(home)
    send(home, "orders_2", order("a", "70.00", seq=2))
    build(home)
    web = serve()

    reader = visit(web, "/metrics", "rita-secret")
    reader.follow("revenue")
    reader.choose("Period", "Week")
    reader.press("By store", "checkbox")
    with reader.page.expect_navigation():
        reader.press("Show")
    reader.sees("<b>shop</b>")
    reader.type("Only store", "web")
    with reader.page.expect_navigation():
        reader.press("Show")
    assert "shop" not in reader.page.locator("main").inner_text()
    reader.sees("Out of date")
    reader.follow("100.00")
    reader.sees("orders_1.csv")
    reader.page.go_back()
    reader.follow("See what would change")
    reader.sees("Your key does not give the right to approve")

    approver = visit(web, "/metrics/revenue/review", "abe-secret")
    approver.sees("orders_2.csv")
    approver.type("Reason for approving", "Credit note 12")
    approver.press("Approve and publish")
    approver.sees("As published now")
    approver.sees("-30.00")

    reader.page.reload()
    reader.sees("Nothing awaits review")
    reader.follow("revenue")
    reader.follow("2026-01-10")
    reader.sees("Approved by Abe: Credit note 12")
    reader.sees("Trusted")
    reader.follow("What changed since version 1")
    with reader.page.expect_navigation():
        reader.press("Compare")
    reader.sees("From then to now")
