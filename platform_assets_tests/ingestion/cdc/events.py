"""Debezium's messages, as its connectors write them."""

import base64
import json

PLACEHOLDER = "__debezium_unavailable_value"
DECIMAL = "org.apache.kafka.connect.data.Decimal"


def unscaled(number):
    return base64.b64encode(number.to_bytes(number.bit_length() // 8 + 1, signed=True)).decode()


def postgresql(lsn, last_commit=None, **more):
    sequence = json.dumps([last_commit and str(last_commit), str(lsn)])
    source = {"connector": "postgresql", "db": "shop", "schema": "public", "table": "t", "snapshot": "false"}
    return source | {"lsn": lsn, "sequence": sequence} | more


def mysql(file, pos, row=0, **more):
    source = {"connector": "mysql", "db": "shop", "table": "t", "snapshot": "false"}
    return source | {"file": f"binlog.{file:06}", "pos": pos, "row": row} | more


def event(op, source, after=None, before=None):
    """A number for `source` is a PostgreSQL LSN."""
    source = postgresql(source) if isinstance(source, int) else source
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1769351400000}


def with_schema(payload, **columns):
    members = [{"field": name, **schema} for name, schema in columns.items()]
    sides = [{"field": side, "type": "struct", "fields": members} for side in ("before", "after")]
    return {"schema": {"type": "struct", "fields": sides}, "payload": payload}


def lines(*messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


def declare(home, fields="id: int; name: str", options="", debezium="", grain=("id",)):
    home.source(fields, f"changes=Debezium({debezium}), {options}", kind="JSONSource", grain=grain)
