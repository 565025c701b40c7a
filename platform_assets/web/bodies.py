"""What the API's request bodies have in common."""

from pathlib import Path
from typing import Annotated

import anyio
from fastapi import Request
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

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


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


async def save_upload(request: Request, path: Path) -> None:
    """Writes the body to a file as it arrives. The guard has checked its size."""
    async with await anyio.open_file(path, "wb") as file:
        async for chunk in request.stream():
            await file.write(chunk)
