"""Azure Key Vault. A name is the secret's name, with `/<version>` after it to pin one."""

from typing import Any

from platform_assets.core import identity
from platform_assets.core.config.deployment import Deployment
from platform_assets.core.errors import ConfigError, MissingExtra
from platform_assets.core.secrets.fetching import TIMEOUT_SECONDS, error_for_status, text_of

TITLE = "Azure Key Vault"
NAME = r"[A-Za-z0-9-]+(/[0-9a-f]+)?"


def fetch(name: str, access: Deployment) -> str:
    try:
        from azure.core import exceptions
        from azure.keyvault.secrets import SecretClient
    except ImportError:
        raise MissingExtra(TITLE, "azure") from None

    vault = access.azure_key_vault_url or ""
    if not vault.startswith("https://"):
        raise ConfigError("set AZURE_KEY_VAULT_URL to the vault's URL, like https://name.vault.azure.net.")
    limits: dict[str, Any] = {"connection_timeout": TIMEOUT_SECONDS, "read_timeout": TIMEOUT_SECONDS, "retry_total": 1}
    credential = identity.for_azure(access, **limits)
    secret, _, version = name.partition("/")
    try:
        with credential, SecretClient(vault, credential, **limits) as client:
            return text_of(client.get_secret(secret, version or None).value)
    except exceptions.ClientAuthenticationError:
        raise ConfigError(
            "signing in failed. Check AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or the managed "
            "identity, and that Microsoft Entra ID can be reached."
        ) from None
    except exceptions.HttpResponseError as error:
        raise error_for_status(error.status_code) from None
    except (exceptions.ServiceRequestError, exceptions.ServiceResponseError):
        raise error_for_status(None) from None
