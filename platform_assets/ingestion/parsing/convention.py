"""A choice that holds for a whole column, such as its decimal mark or its order of day and month."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from platform_assets.core.wording import quoted
from platform_assets.ingestion.rejections.errors import FileError


class Unsettled(FileError):
    """The column cannot be read until the source sets an option."""


@dataclass
class Convention:
    declared: str | None
    shown_by: Callable[[str], str | None]  # The choice that a value proves, if it proves one.
    column: Callable[[], Iterable[str]]  # Reads the column's values from the start of the file.
    advice: str
    likely: str | None = None  # Stands in for proof where the file's layout and the field's type agree on it.
    each_alone: bool = False  # The column has had several writers, so no value says anything about another.
    _proof: tuple[str, str] | None = None
    _surveyed: bool = False

    def proven(self, choice: str, text: str) -> str:
        """The choice to read a value by, when the value allows only `choice`."""
        if self.each_alone or self.declared:
            return choice if self.each_alone else str(self.declared)
        self._proof = self._proof or (choice, text)
        if self._proof[0] != choice:
            raise Unsettled(f"{quoted(self._proof[1])} and {quoted(text)} are written in different ways. {self.advice}")
        return choice

    def needed(self, doubt: str, guessable: bool = False) -> str:
        """The choice to read a value by, when the value allows either."""
        if not (self.declared or self._proof or self._surveyed or self.each_alone):
            self._surveyed = True
            self._proof = next(((choice, text) for text in self.column() if (choice := self.shown_by(text))), None)
        if choice := self.declared or (self._proof[0] if self._proof else self.likely if guessable else None):
            return choice
        raise Unsettled(f"{doubt}. {self.advice}")
