"""The exception for a request that the server refuses."""


class Refusal(Exception):
    """An HTTP status, and a message that says what to do."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
