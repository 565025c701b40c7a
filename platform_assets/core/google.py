"""The identity with which we call Google Cloud."""

from typing import Any

from platform_assets.core.errors import ConfigError

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def credentials(key_file: str | None) -> Any:
    """`key_file` is GOOGLE_APPLICATION_CREDENTIALS, which may come from `.env`, where Google's library does not look."""
    import google.auth

    try:
        if key_file:
            return google.auth.load_credentials_from_file(key_file, _SCOPES)[0]  # type: ignore[no-untyped-call]
        return google.auth.default(_SCOPES)[0]
    except google.auth.exceptions.GoogleAuthError:
        raise ConfigError(
            "There are no credentials for Google Cloud. Set GOOGLE_APPLICATION_CREDENTIALS to the path of a key file."
        ) from None
