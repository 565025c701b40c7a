"""A service's result as an event in the run's log, from where whoever started the run reads it.

A step's output could not carry it: a step that meets bad data has a result, and fails.
"""

import json
from functools import cache
from typing import Any, TypeVar

import dagster as dg
from dagster._core.events import EngineEventData
from pydantic import TypeAdapter

T = TypeVar("T")


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _message(kind: type) -> str:
    return f"Result: {kind.__name__}"


def record(instance: dg.DagsterInstance, run: dg.DagsterRun, result: object) -> None:
    kind: type = type(result)
    # The standard library escapes a file name that is not UTF-8, which pydantic's own JSON refuses.
    text = json.dumps(_adapter(kind).dump_python(result, mode="json"))
    instance.report_engine_event(_message(kind), run, EngineEventData({"result": dg.MetadataValue.text(text)}))


def read(instance: dg.DagsterInstance, run_id: str, kind: type[T]) -> T | None:
    for entry in instance.all_logs(run_id, of_type=dg.DagsterEventType.ENGINE_EVENT):
        event = entry.get_dagster_event()
        if event.message == _message(kind):
            stored = json.loads(str(event.engine_event_data.metadata["result"].value))
            result: T = _adapter(kind).validate_python(stored)  # type: ignore[arg-type]
            return result
    return None
