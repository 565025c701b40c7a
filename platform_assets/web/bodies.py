"""What the API's requests have in common."""

from pathlib import Path
from typing import Annotated, Any

import anyio
from fastapi import Request
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints

from platform_assets.core import limits
from platform_assets.web.security.guard import UPLOAD_TYPE

# The `openapi_extra` of a route that takes a file.
UPLOAD = {
    "requestBody": {"required": True, "content": {UPLOAD_TYPE: {"schema": {"type": "string", "format": "binary"}}}}
}


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("take out the NUL character")
    return text


Text = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=limits.INSTRUCTION_LENGTH), AfterValidator(_without_nul)
]


def _empty_as_none(given: Any) -> Any:
    return None if given == "" else given


# For an optional parameter, since a form sends a field that was left empty as empty text.
EMPTY_AS_NONE = BeforeValidator(_empty_as_none)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


async def save_upload(request: Request, path: Path) -> None:
    """Writes the body to a file as it arrives. The guard has checked its size."""
    async with await anyio.open_file(path, "wb") as file:
        async for chunk in request.stream():
            await file.write(chunk)
