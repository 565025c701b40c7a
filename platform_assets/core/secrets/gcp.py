"""GCP Secret Manager. A name is the secret's id, or its full resource name, with or without a version."""

from platform_assets.core import identity
from platform_assets.core.config.deployment import Deployment
from platform_assets.core.errors import ConfigError, MissingExtra
from platform_assets.core.secrets.fetching import TIMEOUT_SECONDS, error_for_status, text_of

TITLE = "GCP Secret Manager"
NAME = r"(projects/[\w.:-]+/(locations/[\w-]+/)?secrets/)?[\w-]+(/versions/[\w-]+)?"


def fetch(name: str, access: Deployment) -> str:
    try:
        from google.api_core.exceptions import GoogleAPICallError
        from google.auth import exceptions
        from google.cloud.secretmanager_v1 import SecretManagerServiceClient
    except ImportError:
        raise MissingExtra(TITLE, "gcp") from None
    import requests

    if not name.startswith("projects/"):
        if not access.google_cloud_project:
            raise ConfigError("set GOOGLE_CLOUD_PROJECT, or name the secret in full: projects/<project>/secrets/<id>.")
        name = f"projects/{access.google_cloud_project}/secrets/{name}"
    parts = name.split("/")
    if parts[-2] != "versions":
        name += "/versions/latest"
    regional = f"secretmanager.{parts[3]}.rep.googleapis.com" if parts[2] == "locations" else None
    options = {"api_endpoint": access.google_secret_manager_endpoint or regional}
    try:
        # REST, since gRPC's threads do not survive the forks that a host process may make.
        with SecretManagerServiceClient(
            credentials=identity.for_google(access.google_application_credentials),
            transport="rest",
            client_options=options,
        ) as client:
            return text_of(client.access_secret_version(name=name, retry=None, timeout=TIMEOUT_SECONDS).payload.data)
    except GoogleAPICallError as error:
        raise error_for_status(error.code and int(error.code)) from None
    except (requests.RequestException, exceptions.TransportError):
        raise error_for_status(None) from None
    except exceptions.RefreshError:
        raise error_for_status(401) from None
