import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.sources.matching import best_matches
from platform_assets.services.sources import sources_of


def matches(home, name):
    return [source.table_name for source in best_matches(name, sources_of(home.project))]


def test_the_longest_feed_name_wins_and_a_users_source_wins_over_all(home):
    assert matches(home, "purchase_extra_info_1.csv") == ["purchase_extra_info"]
    assert matches(home, "Purchase_1.CSV.gz") == ["purchase"]
    home.source(name="pur")
    assert matches(home, "purchase_extra_info_1.csv") == ["pur"]


def test_a_feed_takes_csv_options_from_the_settings(home):
    home.settings("gmv: {feeds: {purchase: {file_pattern: 'compras*', delimiter: ';'}}}")
    assert (matches(home, "compras.txt"), matches(home, "purchase.csv")) == (["purchase"], [])


def test_the_example_shows_only_until_the_project_has_a_source(home):
    assert sources_of(home.project)[-1].table_name == "example_expenses"
    home.source()
    assert [source.table_name for source in sources_of(home.project)][3:] == ["t"]


def test_one_source_file_can_import_another(home):
    home.source()
    home.write(
        "sources/a.py",
        "from .t import *\nA = CSVSource(file_pattern='a*', source_model=Row, table_name='a', grain=['id'])",
    )
    assert sorted(source.table_name for source in sources_of(home.project)[3:]) == ["a", "t"]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ({"grain": ["key"]}, r"sources/t.py, line \d+: grain: the model has no field key"),
        ({"options": "treshold=0.1"}, "treshold: no such setting"),
        ({"options": "validation_error_threshold=5"}, "validation_error_threshold"),
        ({"options": "encoding='klingon'"}, "encoding: no such encoding"),
        ({"options": "date_format='DD/MM/YYYY'"}, "date_format: give a strptime format"),
        ({"fields": "id: Nonsense"}, "NameError"),
        ({"fields": "id: int = = 1"}, "SyntaxError"),
        ({"name": "purchase"}, "built-in GMV feed"),
        ({"name": "file_load_log"}, "the loader's own"),
        ({"name": "a-b"}, "letters, digits and underscores"),
    ],
)
def test_a_wrong_source_is_named_with_its_cause(home, declared, expected):
    home.source(**declared)
    with pytest.raises(ConfigError, match=expected):
        sources_of(home.project)


def test_two_sources_cannot_share_a_table(home):
    home.source()
    home.write("sources/u.py", (home.root / "sources/t.py").read_text())
    with pytest.raises(ConfigError, match="two sources with the table_name t"):
        sources_of(home.project)
