"""After any loads and undos, the table and the DLQ equal those of a project that never saw the undone files."""

from hypothesis import given, settings
from hypothesis import strategies as st

from platform_assets_tests.home import Home

files = st.dictionaries(st.integers(1, 4), st.sampled_from(["1", "2", "bad"]), min_size=1)


def project(folder, replaces, numbered_files):
    home = Home(folder)
    home.source("id: int; n: int", f"validation_error_threshold=0.7, full_replacement={replaces}, max_delete_share=1")
    for number, rows in numbered_files:
        home.load("id,n\n" + "".join(f"{id_},{n}\n" for id_, n in rows.items()), f"t_{number}.csv", force=True)
    return home


def state(home):
    return home.rows(), sorted((row.source_filename, row.file_row_number) for row in home.dlq())


@settings(max_examples=20)
@given(st.lists(files, min_size=3, max_size=5), st.booleans(), st.data())
def test_undo_leaves_no_trace(tmp_path_factory, sent, replaces, data):
    numbered = list(enumerate(sent, 1))
    undone = data.draw(st.lists(st.integers(1, len(sent)), unique=True, min_size=1, max_size=3))
    home = project(tmp_path_factory.mktemp("undone"), replaces, numbered)
    for load_id in undone:
        home.undo(load_id)
    never = project(tmp_path_factory.mktemp("never"), replaces, [each for each in numbered if each[0] not in undone])
    assert state(home) == state(never)
