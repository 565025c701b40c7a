"""Exponential backoff for work that has failed."""

FIRST_BACKOFF_SECONDS = 30


def backoff_seconds(tries: int, longest: int) -> int:
    """The wait doubles with each failure. `tries` counts the attempts before the one that has just failed."""
    return min(FIRST_BACKOFF_SECONDS << min(tries, 20), longest)
