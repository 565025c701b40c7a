from playwright.sync_api import expect

from platform_assets_tests.home import HEADER

NEW = HEADER + "1,Anne,1.00,2026-01-01\n2,Bob,2.00,2026-01-02\n3,Cy,lots,2026-01-03\n"
_DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def test_a_file_is_dropped_previewed_loaded_found_and_undone(home, people, serve, visit):
    home.source(options="validation_error_threshold=0.5")
    home.load(HEADER + "1,Ann,1.00,2026-01-01\n")
    web = serve()
    rita = visit(web, "/files", "rita-secret")
    rita.sees("to load a file")
    expect(rita.page.locator(".drop-zone")).to_have_count(0)

    carl = visit(web, "/files", "carl-secret")
    carl.attach("File", home.write("t_february.csv", NEW))
    carl.press("Preview")
    carl.sees("Nothing has been loaded yet")
    expect(carl.page.locator("td.changed")).to_have_text("was Ann becomes Anne")
    carl.sees("lots")
    carl.press("Load it")
    carl.sees("Loaded t_february.csv")

    cora = visit(web, "/files", "cora-secret")
    cora.sees("1 bad row")
    cora.page.evaluate(_DROP, ["t_copy.csv", NEW])
    cora.sees("This has been loaded before")
    cora.follow("Files")
    cora.follow("All loads")
    cora.type("Who", "carl")
    cora.press("Filter")
    cora.sees("1 load, newest first")
    cora.follow("t_february.csv")
    cora.follow("Undo this load")
    cora.sees("Back to their earlier values")
    cora.type("Reason", "It was a draft")
    cora.press("Undo the load")
    cora.sees("Undone: t_february.csv")
    cora.sees("by Cora")
    assert home.rows() == ["1|Ann|1.00|2026-01-01"]
