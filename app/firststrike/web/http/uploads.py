"""Reads uploaded files within a limit, and only after access is settled."""

import shutil
from collections.abc import AsyncIterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData, UploadFile

from firststrike.errors import BadInput, TooLarge
from firststrike.importing.sources.opening import Source
from firststrike.model.events.tidy import storable

MAX_UPLOAD_BYTES = 512 * 1024**2


async def _read_upload(request: Request) -> AsyncIterator[FormData]:
    if not 0 < int(request.headers.get("content-length") or 0) <= MAX_UPLOAD_BYTES:
        raise TooLarge("body_too_large", "An upload is at most 512 MB. Gzip it, or use firststrike import.")
    async with request.form(max_files=20, max_fields=5000) as form:
        yield form


Upload = Annotated[FormData, Depends(_read_upload)]


def uploaded(form: FormData, stack: ExitStack) -> list[Source]:
    """The files, on disk until `stack` closes. The browser sends them again to confirm, so none is kept here."""
    folder = Path(stack.enter_context(TemporaryDirectory()))
    sources: list[Source] = []
    for upload in form.getlist("file"):
        if isinstance(upload, UploadFile) and upload.filename:
            sources.append(Source(folder / str(len(sources)), storable(upload.filename)[-200:]))
            with sources[-1].path.open("wb") as copy:
                shutil.copyfileobj(upload.file, copy)
    if not sources:
        raise BadInput("no_file", "Choose a file first.")
    return sources
