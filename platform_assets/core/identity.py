"""Builds the credentials for each cloud. Their SDKs could find credentials, but know nothing of `.env` or ENV_STATE."""

import warnings
from typing import Any

from platform_assets.core.config.deployment import Deployment
from platform_assets.core.errors import ConfigError

_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def for_aws(given: Deployment, region: str | None = None) -> Any:
    import boto3

    key, token = given.aws_secret_access_key, given.aws_session_token
    return boto3.Session(
        aws_access_key_id=given.aws_access_key_id,
        aws_secret_access_key=key.get_secret_value() if key else None,
        aws_session_token=token.get_secret_value() if token else None,
        profile_name=given.aws_profile,
        region_name=region or given.aws_region,
    )


def for_azure(given: Deployment, **limits: Any) -> Any:
    from azure.identity import ClientSecretCredential, DefaultAzureCredential

    # Instance discovery queries the public cloud about the authority, which a private or sovereign cloud cannot rely
    # on.
    host = given.azure_authority_host
    options = limits | {"authority": host, "disable_instance_discovery": bool(host)}
    password = given.azure_client_secret
    if not password:
        return DefaultAzureCredential(managed_identity_client_id=given.azure_client_id, **options)
    if not given.azure_tenant_id or not given.azure_client_id:
        raise ConfigError("AZURE_CLIENT_SECRET needs AZURE_TENANT_ID and AZURE_CLIENT_ID. Set them too.")
    return ClientSecretCredential(given.azure_tenant_id, given.azure_client_id, password.get_secret_value(), **options)


def for_google(key_file: str | None) -> Any:
    import google.auth

    try:
        if not key_file:
            return google.auth.default(_GOOGLE_SCOPES)[0]
        # The warning is about files from strangers. This one is the operator's own, and may be of any kind.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return google.auth.load_credentials_from_file(key_file, _GOOGLE_SCOPES)[0]  # type: ignore[no-untyped-call]
    except google.auth.exceptions.DefaultCredentialsError:
        raise ConfigError(
            "Google Cloud credentials were not found. Set GOOGLE_APPLICATION_CREDENTIALS to the path of a key file."
        ) from None
