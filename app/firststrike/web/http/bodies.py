"""Reads JSON, forms and uploads within a limit, and only after access is settled.

Forms are safe to send twice, to reload, and to send from an old tab. A form's address holds a token that is new each
time its page is drawn. The same token with the same content is the same submission, and only its first arrival
changes anything.
"""

import gzip
import hashlib
import io
import json
import secrets
import shutil
import zlib
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from starlette.datastructures import FormData, MultiDict, UploadFile

from firststrike.errors import BadInput, TooLarge, Undecodable, quoted
from firststrike.importing.sources.opening import GZIP_MAGIC, Source
from firststrike.model.events.schema import MAX_BODY_BYTES
from firststrike.model.events.tidy import storable
from firststrike.model.numbers import read_number
from firststrike.model.settings.study import parsed
from firststrike.web.http.limits import ahead_of_pages

Value = TypeVar("Value")
TOKEN = "once"
_AS_SHOWN = "was:"
_MAX_UPLOAD_BYTES = 512 * 1024**2


def _too_large() -> TooLarge:
    return TooLarge("body_too_large", "A request's body is at most 20 MB after decompression. Split it.")


async def read_bytes(request: Request) -> bytes:
    """The body, unpacked if it is gzipped. Starlette's own limit refuses in plain text, which no client reads."""
    if int(request.headers.get("content-length") or 0) > MAX_BODY_BYTES:
        raise _too_large()
    parts, size = [], 0
    async for part in request.stream():
        size += len(part)
        if size > MAX_BODY_BYTES:
            raise _too_large()
        parts.append(part)
    body = b"".join(parts)
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding in ("gzip", "x-gzip") or body.startswith(GZIP_MAGIC):
        return await ahead_of_pages(_unpack, body)
    if encoding != "identity":
        raise Undecodable("bad_encoding", "The only Content-Encoding taken is gzip.")
    return body


def _unpack(body: bytes) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Undecodable("bad_gzip", f"The body is not whole gzip: {error}.") from None
    if len(unpacked) > MAX_BODY_BYTES:
        raise _too_large()
    return unpacked


async def json_object(request: Request) -> dict[str, Any]:
    """Under any content type."""
    try:
        value = json.loads(await read_bytes(request))
    except (ValueError, RecursionError) as error:
        raise BadInput("invalid_json", f"The body is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise BadInput("wrong_type", "The body must be a JSON object.")
    return value


async def _read_form(request: Request) -> MultiDict:
    try:
        text = (await read_bytes(request)).decode(errors="replace")
        return MultiDict(parse_qsl(text, keep_blank_values=True, max_num_fields=10_000))
    except ValueError:
        raise TooLarge("too_many_fields", "A form has at most 10,000 fields.") from None


async def _read_upload(request: Request) -> AsyncIterator[FormData]:
    if not 0 < int(request.headers.get("content-length") or 0) <= _MAX_UPLOAD_BYTES:
        raise TooLarge("body_too_large", "An upload is at most 512 MB. Gzip it, or use firststrike import.")
    async with request.form(max_files=20, max_fields=5000) as form:
        yield form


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


def record_number(text: str) -> int:
    """The number of a record, as one of our forms' buttons sends it."""
    if not (text.isdecimal() and len(text) < 10):
        raise BadInput("bad_form", f"{quoted(text)} is not the number of a record. Reload the page.")
    return int(text)


def json_field(form: Mapping[str, str], name: str, shape: type[Value]) -> Value:
    """A field that our page filled with JSON, since a form would change any line break in it."""
    try:
        return parsed(shape, json.loads(form.get(name, "")))
    except (ValueError, RecursionError):
        raise BadInput("bad_form", "This form is damaged. Reload the page, and try again.") from None


def new_token() -> str:
    """128 random bits."""
    return secrets.token_hex(16)


def form_digest(request: Request, content: object) -> str:
    """Stands for one submission. One with no token is from a script, and is always new."""
    token = request.query_params.get(TOKEN) or new_token()
    return hashlib.sha256(ascii((token, request.url.path, content)).encode()).hexdigest()


def edited(form: Mapping[str, str]) -> dict[str, str]:
    """The fields that differ from what the page showed, so that an old tab undoes no newer change."""
    return {
        name: value
        for name, value in form.items()
        if not name.startswith(_AS_SHOWN) and value != form.get(_AS_SHOWN + name)
    }


def with_numbers(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """With these fields read as people type numbers. One that is no number stays, for its model to refuse.

    Such fields are text on the page: a browser drops the comma that is typed into a number field, so 7,5 becomes 75.
    """
    read = {name: read_number(fields[name]) for name in names if fields.get(name)}
    return {**fields, **{name: number[0] for name, number in read.items() if number and not number[1]}}


JsonObject = Annotated[dict[str, Any], Depends(json_object)]
Form = Annotated[MultiDict, Depends(_read_form)]
Upload = Annotated[FormData, Depends(_read_upload)]
