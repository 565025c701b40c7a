import os
import threading
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from platform_assets_tests.local_http import serving


def _decoded(message):
    facts = {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in message.attributes}
    return SimpleNamespace(facts=facts, **{name: getattr(message, name) for name in message.DESCRIPTOR.fields_by_name})


@pytest.fixture
def receiver(home, monkeypatch):
    """An OTLP/HTTP receiver that the project's `.env` names. With `status` None, it never answers."""
    for name in os.environ:
        if name.startswith("OTEL_"):
            monkeypatch.delenv(name)
    got, over = SimpleNamespace(spans=[], logs=[], raw=b"", tokens=set(), status=200), threading.Event()

    def answer(request):
        if not got.status:
            over.wait()
            return 200, None
        got.raw += request.body
        got.tokens.add(request.headers["Authorization"])
        if request.path == "/v1/traces":
            for resource in ExportTraceServiceRequest.FromString(request.body).resource_spans:
                got.spans += [_decoded(span) for scope in resource.scope_spans for span in scope.spans]
        else:
            for resource in ExportLogsServiceRequest.FromString(request.body).resource_logs:
                got.logs += [_decoded(record) for scope in resource.scope_logs for record in scope.log_records]
        return got.status, None

    with serving(answer) as url:
        home.write(
            ".env",
            f"ENV_STATE=prod\nPROD_OPEN_TELEMETRY_TRACE_ENDPOINT={url}/v1/traces\n"
            f"PROD_OPEN_TELEMETRY_LOG_ENDPOINT={url}/v1/logs\nPROD_OPEN_TELEMETRY_AUTHORIZATION_TOKEN=Bearer hunter2\n",
        )
        yield got
        over.set()
