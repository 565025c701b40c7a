"""The settings that differ between deployments, and so come from environment variables."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr

ADDRESS = r"[^@\s,;<>]+@[^@\s,;<>]+"


class Deployment(BaseModel):
    """Each field is its variable's name in lower case."""

    model_config = ConfigDict(alias_generator=str.upper, frozen=True, hide_input_in_errors=True)

    database_url: SecretStr | None = None
    batch_size: int = Field(default=100_000, ge=1)

    directory_path: str | None = None
    archive_path: str | None = None
    duplicate_files_path: str | None = None

    aws_access_key_id: str | None = None
    aws_secret_access_key: SecretStr | None = None
    aws_session_token: SecretStr | None = None
    aws_profile: str | None = None
    aws_region: str | None = None
    aws_endpoint_url: str | None = None
    azure_storage_connection_string: SecretStr | None = None
    azure_storage_account_url: str | None = None
    azure_storage_account_key: SecretStr | None = None
    google_application_credentials: str | None = None
    storage_emulator_host: str | None = None

    smtp_host: str | None = None
    smtp_port: int = Field(default=587, ge=1, le=65535)
    smtp_user: str | None = None
    smtp_password: SecretStr | None = None
    from_email: str | None = Field(default=None, pattern=rf"^({ADDRESS}|[^<>@\r\n]*<{ADDRESS}>)$")
    data_team_email: str | None = Field(default=None, pattern=rf"^{ADDRESS}(, ?{ADDRESS})*$")
    webhook_url: SecretStr | None = None
