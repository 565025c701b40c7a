from platform_assets_tests.home import HEADER

PAGE = "/files/sources/t/bad-rows"


def test_two_people_work_through_the_bad_rows(home, people, serve, visit):
    home.source(options="validation_error_threshold=1")
    home.load(HEADER + "1,<b>a</b>,n/a,2026-01-01\n2,b,n/a,2026-01-02\n3,c,3,soon\n4,test,4,never\n")
    web = serve()
    rita, carl, cora = (visit(web, PAGE, f"{name}-secret") for name in ("rita", "carl", "cora"))
    rita.sees("Your key does not give the right to correct")
    rita.sees("<b>a</b>")
    assert rita.page.locator("textarea").count() == 0

    carl.type("day of L1-R4", "2026-01-03")
    carl.type("day of L1-R5", "one day")
    carl.press("Save corrections")
    carl.sees("1 row corrected and loaded")
    carl.sees("1 row is still bad")

    cora.type("day of L1-R4", "2026-01-30")
    cora.page.keyboard.press("Enter")
    cora.sees("L1-R4: already corrected by Carl in load 2")
    assert cora.page.get_by_label("day of L1-R4").input_value() == "2026-01-30"

    carl.press("Select L2-R3", "checkbox")
    carl.type("Reason", "A test order")
    carl.press("Discard the selected rows")
    carl.sees("Discarded by Carl")
    carl.follow("Back to the open rows")
    carl.type("Replace n/a in amount with", "0")
    carl.press("Fix 2 rows")
    carl.sees("No bad row is open")
    assert home.rows(columns="id, day") == ["1|2026-01-01", "2|2026-01-02", "3|2026-01-03"]
