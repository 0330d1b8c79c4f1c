"""Reads request bodies within a limit, and only after access is settled."""

import gzip
import io
import json
import zlib
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from starlette.datastructures import MultiDict

from firststrike.errors import BadInput, TooLarge, Undecodable, quoted
from firststrike.events.schema import MAX_BODY_BYTES
from firststrike.formats.readers.sources import GZIP_MAGIC
from firststrike.web.http.threads import ahead_of_pages


def _too_large() -> TooLarge:
    return TooLarge("body_too_large", "A request's body is at most 20 MB after decompression. Split it.")


async def read_bytes(request: Request) -> bytes:
    """The body, unpacked if it is gzipped."""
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


async def read_json(request: Request) -> Any:
    """The body as JSON, under any content type."""
    try:
        return json.loads(await read_bytes(request))
    except (ValueError, RecursionError) as error:
        raise BadInput("invalid_json", f"The body is not valid JSON: {error}.") from None


async def _read_object(request: Request) -> dict[str, Any]:
    value = await read_json(request)
    if not isinstance(value, dict):
        raise BadInput("wrong_type", "The body must be a JSON object.")
    return value


async def _read_form(request: Request) -> MultiDict:
    try:
        text = (await read_bytes(request)).decode(errors="replace")
        return MultiDict(parse_qsl(text, keep_blank_values=True, max_num_fields=10_000))
    except ValueError:
        raise TooLarge("too_many_fields", "A form has at most 10,000 fields.") from None


def read_number(text: str) -> int:
    """The number of a record, as one of our forms' buttons sends it."""
    if not (text.isdecimal() and len(text) < 10):
        raise BadInput("bad_form", f"{quoted(text)} is not the number of a record. Reload the page.")
    return int(text)


JsonObject = Annotated[dict[str, Any], Depends(_read_object)]
Form = Annotated[MultiDict, Depends(_read_form)]
