"""The routes that answer with a page."""

from fastapi import APIRouter

router = APIRouter(include_in_schema=False)
