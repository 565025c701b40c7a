from platform_assets.web import home as home_page


def test_it_shows_what_needs_attention_and_a_broken_part_hides_no_other(home, move, serve, monkeypatch):
    home.source()
    home.load("wrong,header\n1,2\n")
    home.drop("x\n", "stray.csv")
    web, _ = serve(), move.validate("r")
    of_migrations = ("migrations/move.yml", "/report/r", "Start run")
    page = web.get("/").text
    for text in ("1 rejected file", "1 file in the inbox that no source takes", "/metrics/gmv", *of_migrations):
        assert text in page
    assert ("/report/r" in web.get("/", page=1).text, "No runs to show" in web.get("/", page=2).text) == (True, True)

    monkeypatch.setattr(home_page, "metric_states", lambda project: 1 / 0)
    page = web.get("/").text
    assert all(text in page for text in ("This part could not be read", "1 rejected file", *of_migrations))
    home.settings("no_such_setting: 1")
    page = web.get("/").text
    assert all(text in page for text in ("no_such_setting", *of_migrations))
