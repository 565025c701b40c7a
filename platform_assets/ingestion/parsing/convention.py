"""A choice that holds for a whole column, such as its decimal mark or its order of day and month."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from platform_assets.core.wording import quoted
from platform_assets.ingestion.rejections.errors import FileError


class AmbiguousFormat(FileError):
    """The column cannot be read until the source sets an option."""


@dataclass
class Convention:
    declared: str | None
    shown_by: Callable[[str], str | None]  # Returns the choice that a value proves, if it proves one.
    column: Callable[[], Iterable[str]]  # Reads the column's values from the start of the file.
    advice: str
    likely: str | None = None  # Used without proof where the file's layout and the field's type agree on it.
    per_value: bool = False  # The column has had several writers, so one value proves nothing about another.
    _proof: tuple[str, str] | None = None
    _scanned: bool = False

    @property
    def proof(self) -> str | None:
        """The choice that the values so far have proved."""
        return self._proof[0] if self._proof else None

    def proven(self, choice: str, text: str) -> str:
        """Records that a value allows only `choice`, and returns the choice to parse it by."""
        if self.per_value:
            return choice
        if self.declared:
            return self.declared
        self._proof = self._proof or (choice, text)
        if self._proof[0] != choice:
            raise AmbiguousFormat(
                f"{quoted(self._proof[1])} and {quoted(text)} are written in different ways. {self.advice}"
            )
        return choice

    def resolve(self, ambiguity: str, guessable: bool = False) -> str:
        """Returns the choice for an ambiguous value, scanning the column once for a value that proves it."""
        if not (self.declared or self._proof or self._scanned or self.per_value):
            self._scanned = True
            self._proof = self._find_proof()
        if self.declared:
            return self.declared
        if self._proof:
            return self._proof[0]
        if guessable and self.likely:
            return self.likely
        raise AmbiguousFormat(f"{ambiguity}. {self.advice}")

    def _find_proof(self) -> tuple[str, str] | None:
        for text in self.column():
            if choice := self.shown_by(text):
                return choice, text
        return None
