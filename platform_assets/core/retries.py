"""How long work that has failed waits for its next try."""

FIRST_BACKOFF_SECONDS = 30


def backoff_seconds(tries: int, longest: int) -> int:
    """Twice as long each time. `tries` counts those before the one that has just failed."""
    return min(FIRST_BACKOFF_SECONDS << min(tries, 20), longest)
