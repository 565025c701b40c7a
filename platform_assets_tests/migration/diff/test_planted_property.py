"""Faults planted at random in a copy are exactly the differences that are found."""

from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from bson import Decimal128
from hypothesis import given, settings
from hypothesis import strategies as st

TEXTS = st.text(st.sampled_from(list("aA \u00e9,\"'\\\n|0\U0001f600")), max_size=4) | st.sampled_from(
    ["NULL", "\\N", "1.0"]
)
VALUES = {
    "name": TEXTS,
    "big": st.integers(-3, 3) | st.integers(2**53 - 1, 2**53 + 1) | st.integers(-(2**63), 2**63 - 1),
    "price": st.decimals(-(10**20), 10**20, places=6),
    "ratio": st.floats(allow_nan=False, allow_infinity=False).map(lambda each: each or 0.0),
    "seen": st.integers(0, 10**6).map(lambda ms: datetime(2026, 1, 25) + timedelta(milliseconds=ms)),
    "active": st.booleans(),
}
ROW = st.fixed_dictionaries({name: st.none() | values for name, values in VALUES.items()})
TABLE = "drop table if exists t; create table t (region text, id int, name text, big bigint, price decimal(30,6), ratio double precision, seen {}, active boolean)"


@st.composite
def copies(draw):
    source = draw(st.dictionaries(st.tuples(st.sampled_from(["br", "BR", "br "]), st.integers(0, 9)), ROW, min_size=1))
    target, planted = [], []
    for key, row in source.items():
        defect, printed = (
            draw(st.sampled_from(["", "", "missing", "duplicate", "extra", "changed"])),
            f"{key[0]}|{key[1]}",
        )
        if defect == "changed":
            other = draw(ROW)
            changed = {
                name: other[name] for name in draw(st.sets(st.sampled_from(list(VALUES)))) if other[name] != row[name]
            }
            planted += [("changed", printed, name) for name in changed]
            row = row | changed
        elif defect == "extra":
            target.append(((key[0], key[1] + 100), draw(ROW)))
            planted.append(("extra", f"{key[0]}|{key[1] + 100}", None))
        elif defect:
            planted.append((defect, printed, None))
        target += [(key, row)] * {"missing": 0, "duplicate": 2}.get(defect, 1)
    return list(source.items()), draw(st.permutations(target)), planted


def store(database, rows):
    rows = [{"region": region, "id": id_, **row} for (region, id_), row in rows]
    if database.engine == "mongodb":
        database.mongo.t.drop()
        # An empty value is left out of odd rows, and is null in even ones.
        kept = ({k: v for k, v in row.items() if v is not None or row["id"] % 2 == 0} for row in rows)
        rows = [{k: Decimal128(v) if isinstance(v, Decimal) else v for k, v in row.items()} for row in kept]
    else:
        database.run(TABLE.format("datetime(6)" if database.engine == "mariadb" else "timestamp"))
    database.insert("t", rows)


@pytest.mark.parametrize(
    ("source", "target"), [("mongodb", "postgresql"), ("postgresql", "mariadb"), ("postgresql", "postgresql")]
)
def test_the_differences_found_are_those_planted(between, source, target):
    move = between(source, target)
    # `_id` would pair with `id`, were that not a field too. A field that no document has is not a column of the source.
    move.configure("tables: [{name: t, pk: [region, id], skip_columns: [_id]}]\nthresholds: {chunk_size: 7}")
    anchor = (
        ("all", 0),
        {"name": "", "big": 0, "price": Decimal(0), "ratio": 0.5, "seen": datetime(2026, 1, 1), "active": True},
    )

    @settings(max_examples=20)
    @given(copies())
    def finds(case):
        store(move.source, [anchor, *case[0]])
        store(move.target, [anchor, *case[1]])
        assert sorted((each[:3] for each in move.differences(agents=["reconciliation"])), key=repr) == sorted(
            case[2], key=repr
        )

    finds()
