"""A config's `llm`: which language model to call, and what it may be sent."""

from pydantic import Field, SecretStr

from platform_assets.migration.config.parts import Name, Part


class LlmConfig(Part):
    provider: str = "openrouter"  # Any other name means a server that speaks OpenAI's protocol, at base_url.
    model: Name
    base_url: str | None = Field(default=None, pattern=r"^https?://")
    api_key: SecretStr | None = None
    max_tokens: int = Field(default=4096, ge=1)
    temperature: float | None = Field(default=0, ge=0)
    timeout_seconds: float = Field(default=30, gt=0)
    send_row_values: bool = False
