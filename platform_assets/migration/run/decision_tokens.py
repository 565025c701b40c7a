"""How the console tells the process that it starts that an approver's key was behind a decision.

The process gets a random token in its environment, and the run's folder gets a hash of the token with the decision. No flag
and no run config can stand in for that: a forger would have to write to the folder, which holds the record itself.
"""

import hashlib
import hmac
import json
import os
import secrets
from pathlib import Path

from platform_assets.storage.atomic import replacing

_VARIABLE, _FILE = "_PLATFORM_ASSETS_DECISION_TOKEN", "decision.sha256"


def _digest(token: str, verdict: str, by: str, reason: str) -> bytes:
    return hashlib.sha256(json.dumps([token, verdict, by.strip(), reason.strip()]).encode()).hexdigest().encode()


def issue(folder: Path, verdict: str, by: str, reason: str) -> dict[str, str]:
    """Returns what to add to the environment of the process that records this decision."""
    token = secrets.token_urlsafe(32)
    with replacing(folder / _FILE) as temp_file:
        temp_file.write_bytes(_digest(token, verdict, by, reason))
    return {_VARIABLE: token}


def is_authenticated(folder: Path, verdict: str, by: str, reason: str) -> bool:
    token, path = os.environ.get(_VARIABLE), folder / _FILE
    if not token or not path.exists():
        return False
    return hmac.compare_digest(path.read_bytes(), _digest(token, verdict, by, reason))
