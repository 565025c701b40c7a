"""Each feature of a pydantic model is honoured, or refused."""

from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Annotated

import polars as pl
import pydantic as p
import pytest
from pydantic.alias_generators import to_pascal

from platform_assets import Changes, CSVSource, Debezium, JSONSource, Money, TableModel
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.staging.stage import stage


def model(config=None, **fields):
    return p.create_model("Row", __config__=config or {}, id=int, **fields)


def source(row, kind=CSVSource, **options):
    options = {"grain": ["id"], "validation_error_threshold": 1, **options}
    return kind(file_pattern="t*", source_model=row, table_name="t", **options)


@pytest.fixture
def read(tmp_path):
    def rows_or_rejection(row, text, kind=CSVSource, **options):
        path = tmp_path / f"t.{kind.format}"
        path.write_text(text)
        staged = stage(source(row, kind, **options), incoming.named([str(path)])[0].fetch(tmp_path), "0", tmp_path)
        return staged.rejection or pl.read_parquet(staged.rows).select(pl.exclude("^_.*$")).rows()

    return rows_or_rejection


class Line(TableModel):
    id: int
    price: Money
    _parts: int = p.PrivateAttr(default=1)

    def model_post_init(self, context):
        self._parts = self.id

    @p.computed_field
    @property
    def share(self) -> Money:
        return self.price / self._parts

    @p.computed_field
    @cached_property
    def label(self) -> "str | None":
        return f"#{self.id}"


def test_other_columns_reject_a_file_unless_the_model_ignores_them(read):
    for extra in ("forbid", "allow"):
        row = model({"extra": extra})
        assert read(row, "id\n1\n") == [(1,)]
        assert f'"note". With extra="{extra}"' in read(row, "id,note\n1,x\n")
        assert '"note"' in read(row, '[{"id": 1}, {"id": 2, "note": "x"}]', JSONSource)
    assert read(model({"extra": "ignore"}), "id,note\n1,x\n") == [(1,)]


def test_a_computed_field_is_a_column_that_no_file_supplies_and_that_is_never_rounded(read):
    rows = read(Line, "id,price,label\n2,5.00,mine\n0,1.00,\n3,1.00,\n")
    assert rows == [(2, Decimal(5), Decimal("2.5"), "#2")]
    events = Changes(order_by="v", deleted="gone")
    event = p.create_model("Event", __base__=Line, v=int)
    assert read(event, "id,v,price,gone\n1,1,,true\n", changes=events) == [(1, None, 1, None, None)]


def test_a_table_gains_a_computed_field_and_undo_still_works(home):
    home.source("id: int; n: int")
    home.load("id,n\n1,2\n")
    home.source("id: int; n: int; @computed_field; def twice(self) -> int: return 2 * self.n")
    second = home.load("id,n\n1,3\n2,4\n")
    assert home.rows() == ["1|3|6", "2|4|8"]
    home.undo(second.load_id)
    assert home.rows() == ["1|2|NULL"]


def test_settings_and_fields_mean_what_they_do_in_pydantic(read):
    json_only = Annotated[str, p.PlainSerializer(str.upper, when_used="json")]
    upper = Annotated[str, p.AfterValidator(str.upper)]
    cases = [
        ({"alias_generator": lambda name: f"The{to_pascal(name)}"}, str, "TheId,TheV\n1,a\n", ["a"]),
        ({"str_strip_whitespace": True, "str_to_upper": True}, str, "id,v\n1, é \n2,b\n", ["É", "B"]),
        ({"str_min_length": 2, "str_max_length": 2}, str, "id,v\n1,a\n2,ab\n3,abc\n", ["ab"]),
        ({"strict": True}, date, "id,v\n1,2026-01-31\n2,31 Jan 2026\n", [date(2026, 1, 31)] * 2),
        ({"strict": True}, Decimal, 'id,v\n1,2\n2,"1,000.50"\n', [2, Decimal("1000.5")]),
        ({"validate_default": True}, (upper, "a"), "id\n1\n", ["A"]),
        ({}, (upper, p.Field("a", validate_default=True)), "id,v\n1,\n", ["A"]),
        ({}, (upper, "a"), "id,v\n1,\n", ["a"]),
        ({}, (int, p.Field(default_factory=lambda row: row["id"] * 2)), "id\n1\n2\n", [2, 4]),
        ({"validate_by_alias": False}, (int, p.Field(alias="w")), "id,v,w\n1,2,3\n", [2]),
        ({}, (int, p.Field(validation_alias=p.AliasChoices("v", "w"))), "id,w\n1,2\n", [2]),
        ({}, json_only, "id,v\n1,a\n", ["a"]),
        ({}, p.SecretBytes, "id,v\n1,a\n", ["a"]),
        ({}, (int, p.Field(validation_alias=p.AliasPath("a", 1))), '[{"id": 1, "a": [5, 6]}]', [6]),
        ({}, (list[int] | None, p.Field(default_factory=list)), '[{"id": 1}, {"id": 2, "v": null}]', ["[]", None]),
    ]
    for config, field, text, expected in cases:
        rows = read(model(config, v=field), text, JSONSource if text[0] == "[" else CSVSource)
        assert rows == list(zip([row[0] for row in rows], expected, strict=True)), (config, field)


def test_what_a_table_cannot_honour_is_refused_when_the_source_is_declared():
    class Masked(TableModel):
        id: int

        @p.field_serializer("id")
        def mask(self, value):
            return 0

    class Whole(TableModel):
        id: int

        @p.model_serializer
        def whole(self):
            return {}

    refused = {
        "serializer mask": lambda: source(Masked),
        "serializer whole": lambda: source(Whole),
        "serializer of v": lambda: source(model(v=Annotated[str, p.PlainSerializer(str.upper)] | None)),
        "v sets exclude": lambda: source(model(v=(str, p.Field(exclude=True)))),
        "serialize_by_alias": lambda: source(model({"serialize_by_alias": True}, v=(str, p.Field(alias="w")))),
        "RootModel": lambda: source(p.RootModel[dict]),
        "share is a computed field": lambda: source(Line, grain=["share"]),
        "Debezium's events": lambda: source(Line, JSONSource, changes=Debezium()),
    }
    for message, declare in refused.items():
        with pytest.raises(ValueError, match=message):
            declare()


def test_allow_empty_rejects_a_file_with_no_rows_in_any_format(read):
    assert read(model(), "id\n") == []
    assert "allow_empty=False" in read(model(), "id\n", allow_empty=False)
    assert "allow_empty=False" in read(model(), "[]", JSONSource, allow_empty=False)
