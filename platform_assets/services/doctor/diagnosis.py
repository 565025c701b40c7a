"""What one of the doctor's checks found."""

from typing import Literal, NamedTuple

# A warning is work that waits, a fault is stored data that does not tie out, and an error is a wrong setting or connection.
Status = Literal["ok", "warning", "fault", "error"]
ProbeResult = tuple[Status, str]


class Diagnosis(NamedTuple):
    check: str
    status: Status
    message: str  # What was seen and, unless all is well, what to do.
