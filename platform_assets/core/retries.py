"""How long work that has failed waits for its next try."""

FIRST_PAUSE_SECONDS = 30


def pause_after(tries: int, longest: int) -> int:
    """Twice as long each time. `tries` counts those before the one that has just failed."""
    return min(FIRST_PAUSE_SECONDS << min(tries, 20), longest)
