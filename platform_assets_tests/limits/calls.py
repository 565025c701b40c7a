"""Calls the console's app as a server would, with a clock that moves only when told to."""

import asyncio
from dataclasses import dataclass, field
from types import SimpleNamespace

from platform_assets.core.project import Project
from platform_assets.web.app import build_app
from platform_assets.web.security import rates
from platform_assets.web.site import Site

WAIT = "a minute"


@dataclass
class Call:
    path: str = "/api/runs"
    headers: dict = field(default_factory=dict)
    body: str = ""
    address: str = "192.0.2.1"  # Only a label: nothing is sent anywhere.


def answers(root, host, calls):
    """For a child process, since it replaces the clock for good."""
    app = build_app(Site(Project.open(root), host))

    async def all_of_them():
        found = []
        for call in calls:
            if call == WAIT:
                rates.time = SimpleNamespace(monotonic=lambda: 61)
            else:
                found.append(await _answer(app, call))
        return found

    rates.time = SimpleNamespace(monotonic=lambda: 1)
    return asyncio.run(all_of_them())


async def _answer(app, call):
    answer = SimpleNamespace(text="", was_read=False)
    headers = {"host": "localhost", "content-type": "application/json", "content-length": len(call.body)} | call.headers

    async def receive():
        answer.was_read = True
        return {"type": "http.request", "body": call.body.encode()}

    async def send(message):
        answer.text += message.get("body", b"").decode()
        if "status" in message:
            answer.status, answer.headers = message["status"], {k.decode(): v.decode() for k, v in message["headers"]}

    scope = {
        "type": "http",
        "method": "POST" if call.body else "GET",
        "path": call.path,
        "query_string": b"",
        "headers": [(name.encode(), str(value).encode()) for name, value in headers.items()],
        "client": (call.address, 1),
    }
    await app(scope, receive, send)
    return answer
