"""The settings that differ between deployments, and so come from environment variables."""

import re
from collections.abc import Mapping
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import describe_errors

ADDRESS = r"[^@\s,;<>]+@[^@\s,;<>]+"


class _FromVariables(BaseModel):
    """Each field is its variable's name in lower case."""

    model_config = ConfigDict(alias_generator=str.upper, frozen=True, hide_input_in_errors=True)


class Deployment(_FromVariables):
    database_url: SecretStr | None = None
    batch_size: int = Field(default=100_000, ge=1)

    directory_path: str | None = None
    archive_path: str | None = None
    duplicate_files_path: str | None = None
    lake_path: str | None = None
    # A request is sent twice, and both must end within the minute that Dagster gives a sensor.
    store_timeout_seconds: float = Field(default=20, gt=0, le=3600)

    serving_database_url: SecretStr | None = None
    redshift_iam_role: str | None = None

    state_database_url: SecretStr | None = None
    celery_broker_url: SecretStr | None = None

    aws_access_key_id: str | None = None
    aws_secret_access_key: SecretStr | None = None
    aws_session_token: SecretStr | None = None
    aws_profile: str | None = None
    aws_region: str | None = None
    aws_endpoint_url: str | None = None
    aws_endpoint_url_secrets_manager: str | None = None
    azure_storage_connection_string: SecretStr | None = None
    azure_storage_account_url: str | None = None
    azure_storage_account_key: SecretStr | None = None
    azure_key_vault_url: str | None = None
    azure_tenant_id: str | None = None
    azure_client_id: str | None = None
    azure_client_secret: SecretStr | None = None
    azure_authority_host: str | None = None
    google_application_credentials: str | None = None
    google_cloud_project: str | None = None
    google_secret_manager_endpoint: str | None = None
    storage_emulator_host: str | None = None


class Mail(_FromVariables):
    """Email settings. They are read only when sending, so that a secret that cannot be fetched fails no load."""

    smtp_host: str | None = None
    smtp_port: int = Field(default=587, ge=1, le=65535)
    smtp_user: str | None = None
    smtp_password: SecretStr | None = None
    smtp_ca_file: str | None = None
    from_email: str | None = Field(default=None, pattern=rf"^({ADDRESS}|[^<>@\r\n]*<{ADDRESS}>)$")
    data_team_email: str | None = Field(default=None, pattern=rf"^{ADDRESS}(, ?{ADDRESS})*$")


class Sftp(_FromVariables):
    sftp_password: SecretStr | None = None
    sftp_private_key_file: str | None = None
    sftp_private_key_passphrase: SecretStr | None = None
    sftp_host_key: str | None = None
    sftp_known_hosts: str | None = None


class Webhook(_FromVariables):
    webhook_url: SecretStr | None = None


class Verbosity(_FromVariables):
    log_level: Literal["DEBUG", "INFO", "WARN", "WARNING", "ERROR", "CRITICAL"] = "INFO"
    webhook_events: Literal["all", "errors"] = "all"

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_any_case(cls, level: str) -> str:
        return level.upper()


class Receiver(_FromVariables):
    """Where telemetry goes. It is separate from Deployment so that a token that cannot be fetched fails no load."""

    open_telemetry_flag: bool = True
    open_telemetry_trace_endpoint: str | None = None
    open_telemetry_log_endpoint: str | None = None
    open_telemetry_authorization_token: SecretStr | None = None

    @field_validator("open_telemetry_trace_endpoint", "open_telemetry_log_endpoint")
    @classmethod
    def _is_a_url(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^\s/]+\S*", url):
            raise ValueError("give the whole URL, like https://host/v1/traces or https://host/v1/logs")
        return url


MODELS = (Deployment, Sftp, Mail, Webhook, Verbosity, Receiver)
NAMES = tuple(name.upper() for model in MODELS for name in model.model_fields)

M = TypeVar("M", bound=_FromVariables)


def read_variables(model: type[M], variables: Mapping[str, str]) -> M:
    """Reads only the model's own variables, since reading one may fetch a secret. A blank one is unset."""
    given = {name: value for name in map(str.upper, model.model_fields) if (value := variables.get(name))}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise ConfigError(f"Environment variable {describe_errors(error)}.") from None
