"""Corrections by several people, under each write mode."""

import shutil

import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.dlq.selection import Selection
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.load.loader import Loader
from platform_assets.services.dlq import correct
from platform_assets.services.dlq.export import export_rows
from platform_assets_tests.modes import declare, source_of

FIELDS = "id: str; n: int; seq: int"


def edits(home, dlq_id, **cells):
    with home.stores() as stores, stores.warehouse.reading() as session:
        return correct.write_edits(session, source_of(home), {dlq_id: correct.Edit(cells)}, home.root / "out")


def send(home, path, by):
    sources = [source_of(home)]
    with home.stores() as stores:
        (load,) = Loader(stores, by=by).load(sources, incoming.assign(incoming.named([path]), sources)[0]).loads
    result = correct.result_of(load)
    return result.loaded, result.still_bad, result.left_out


def workbook(home, folder, old, new):
    path = export_rows(home.project, source_of(home), Selection("t"), home.root / folder, "csv")
    path.write_bytes(path.read_bytes().replace(old, new))
    return path


@pytest.mark.parametrize("mode", ["merge", "full_replacement", "append", "replace_by", "changes"])
def test_nobody_overwrites_a_row_that_another_has_changed(home, mode):
    declare(home, mode, fields=FIELDS)
    home.load("Op,id,n,seq\nI,a,1,1\nI,b,x,1\nI,c,y,1\nI,d,z,1\n")
    carl, cora = workbook(home, "carl", b"b,x,", b"b,2,"), workbook(home, "cora", b"c,y,", b"c,3,")
    late = edits(home, (1, 3), n="9")
    assert send(home, carl, "Carl") == (1, 2, 0)
    assert send(home, cora, "Cora") == (1, 1, 1), "Carl only passed her row on, so she may still correct it"
    assert send(home, late, "Carl") == (0, 0, 1)

    (row,) = home.dlq()
    old = workbook(home, "old", b"d,z,", b"d,9,")
    assert send(home, edits(home, row.dlq_id, n="four"), "Carl") == (0, 1, 0)
    assert send(home, old, "Cora") == (0, 0, 1), "what Carl typed is still bad, but is his"
    assert send(home, workbook(home, "new", b"d,four,", b"d,4,"), "Cora") == (1, 0, 0)
    assert (home.rows(columns="id, n"), home.dlq()) == (["a|1", "b|2", "c|3", "d|4"], [])


def test_empty_text_and_null_stay_apart(home):
    home.source("id: int; n: int; a: str | None; b: str | None; c: str", "validation_error_threshold=1")
    home.load("id,n,a,b,c\n1,x,p,q,(empty text)\n")
    assert send(home, edits(home, (1, 2), n="1", a="", b=None), "Carl") == (1, 0, 0)
    assert home.rows() == ["1|1||NULL|(empty text)"]


def test_a_row_is_refused_if_its_appended_file_was_rejected_or_a_later_one_has_its_key(home):
    home.source(FIELDS, "append=True", grain=())
    home.load("id,n,seq\na,x,1\n")
    with pytest.raises(ConfigError, match="rejected whole"):
        edits(home, (1, 2), n="1")
    shutil.rmtree(home.data)
    declare(home, "merge", fields=FIELDS)
    home.load("id,n,seq\na,x,1\n")
    home.load("id,n,seq\na,y,2\n", "t2.csv")
    with pytest.raises(ConfigError, match="L2-R2, has the same key"):
        edits(home, (1, 2), n="1")
