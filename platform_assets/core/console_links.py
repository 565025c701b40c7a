"""The addresses of the console's pages, for mail, Dagster's UI and the pages themselves."""

from dataclasses import dataclass
from datetime import date
from urllib.parse import quote, urlencode


@dataclass(frozen=True)
class ConsoleLinks:
    url: str = ""  # `console.url`. Without it the links are paths, as the console's own pages need them.

    def files(self) -> str:
        return self._to("files")

    def source(self, source: str) -> str:
        return self._to("files", "sources", source)

    def loads(self, source: str | None = None, status: str | None = None) -> str:
        return self._to("files", "loads", source=source, status=status)

    def load(self, load_id: int) -> str:
        return self._to("files", "loads", load_id)

    def bad_rows(self, source: str, load_id: int | None = None) -> str:
        return self._to("files", "sources", source, "bad-rows", load=load_id)

    def metric(self, name: str) -> str:
        return self._to("metrics", name)

    def day(self, name: str, day: date) -> str:
        return self._to("metrics", name, "days", day)

    def review(self, name: str) -> str:
        return self._to("metrics", name, "review")

    def report(self, run_id: str) -> str:
        return self._to("report", run_id)

    def _to(self, *parts: object, **query: object) -> str:
        path = "/".join(quote(str(part), safe="") for part in parts)
        filters = urlencode({name: value for name, value in query.items() if value})
        return f"{self.url.rstrip('/')}/{path}{'?' if filters else ''}{filters}"
