"""Sends one run's spans and log records over OTLP/HTTP. No other module imports OpenTelemetry."""

import logging
import threading
import time
from collections.abc import Mapping

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from platform_assets.core.config.deployment import Receiver

WAIT_SECONDS = 3

_SEVERITY = {
    logging.WARNING: SeverityNumber.WARN,
    logging.ERROR: SeverityNumber.ERROR,
    logging.CRITICAL: SeverityNumber.FATAL,
}

# The library's own log records quote the endpoint and the receiver's response, so they are counted and not shown.
_library = logging.getLogger("opentelemetry")
_library.propagate = False
_library.addHandler(logging.NullHandler())


class _Losses(logging.Handler):
    seen = False

    def emit(self, record: logging.LogRecord) -> None:
        # A full queue loses records with only a warning. Other warnings, as of a retry, lose nothing.
        self.seen |= record.levelno >= logging.ERROR or "dropping" in str(record.msg).lower()


class Export:
    """The providers are the run's own and not the global ones, which a process can set only once."""

    def __init__(self, receiver: Receiver, run_id: str) -> None:
        self.names: set[str] = set()  # The text that spans carry, which a log record may therefore carry too.
        self._run = {"dagster.run_id": run_id}
        token = receiver.open_telemetry_authorization_token
        headers = {"Authorization": token.get_secret_value()} if token else None
        resource = Resource.create({"service.name": "platform-assets"})
        self._traces = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._logs = LoggerProvider(resource=resource, shutdown_on_exit=False)
        if url := receiver.open_telemetry_trace_endpoint:
            spans = OTLPSpanExporter(url, headers=headers, timeout=WAIT_SECONDS)
            self._traces.add_span_processor(BatchSpanProcessor(spans))
        if url := receiver.open_telemetry_log_endpoint:
            records = OTLPLogExporter(url, headers=headers, timeout=WAIT_SECONDS)
            self._logs.add_log_record_processor(BatchLogRecordProcessor(records))
        self._tracer = self._traces.get_tracer("platform_assets")
        self._losses = _Losses(logging.WARNING)
        _library.addHandler(self._losses)

    def start(self, name: str, parent: trace.Span | None) -> trace.Span:
        context = trace.set_span_in_context(parent or trace.INVALID_SPAN, Context())
        return self._tracer.start_span(name, context, attributes=self._run)

    def set(self, span: trace.Span, attributes: Mapping[str, str | int | float | bool]) -> None:
        for name, value in attributes.items():
            if isinstance(value, str):
                self.names.add(value)
            span.set_attribute(name, _encodable(value) if isinstance(value, str) else value)
        if attributes.get("status") in ("rejected", "failed"):
            span.set_status(trace.StatusCode.ERROR, str(attributes.get("error") or attributes["status"]))

    def log(self, record: logging.LogRecord, text: str, span: trace.Span) -> None:
        self._logs.get_logger(record.name).emit(
            timestamp=int(record.created * 1e9),
            context=trace.set_span_in_context(span, Context()),
            severity_number=_SEVERITY.get(record.levelno, SeverityNumber.INFO),
            severity_text=record.levelname,
            body=_encodable(text),
            attributes={**self._run, "code.function.name": f"{record.name}.{record.funcName}"},
        )

    def finish(self) -> bool:
        """Flushes what is left, and returns whether all of it arrived."""
        # The library's own flush ignores its timeout, so the deadline is enforced here.
        senders = [threading.Thread(target=each.shutdown, daemon=True) for each in (self._traces, self._logs)]
        deadline = time.monotonic() + WAIT_SECONDS
        for sender in senders:
            sender.start()
        for sender in senders:
            sender.join(max(0, deadline - time.monotonic()))
        _library.removeHandler(self._losses)
        return not self._losses.seen and not any(sender.is_alive() for sender in senders)


def _encodable(text: str) -> str:
    """A file's name need not be UTF-8, and protobuf would refuse it."""
    return text.encode(errors="backslashreplace").decode()
