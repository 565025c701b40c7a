"""The routes that answer with JSON or a file."""

from fastapi import APIRouter

router = APIRouter(tags=["Files"])
