"""Reads uploaded files within a limit, and only after access is settled."""

import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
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


@contextmanager
def uploaded(form: FormData) -> Iterator[list[Source]]:
    """The files, on disk until the block ends. The browser sends them again to confirm, so none is kept here."""
    files = [file for file in form.getlist("file") if isinstance(file, UploadFile) and file.filename]
    if not files:
        raise BadInput("no_file", "Choose a file first.")
    with TemporaryDirectory() as folder:
        yield [_saved(file, Path(folder, str(number))) for number, file in enumerate(files)]


def _saved(file: UploadFile, path: Path) -> Source:
    with path.open("wb") as copy:
        shutil.copyfileobj(file.file, copy)
    return Source(path, storable(str(file.filename))[-200:])
