"""A download is whole, or it fails visibly."""

from collections.abc import Generator, Iterable
from itertools import chain

import anyio
from fastapi.responses import StreamingResponse
from starlette.types import Send

from firststrike.errors import Refusal


class Download(StreamingResponse):
    """A file, sent as it is made. `filename` is built from slugs and our own words, so it needs no escaping."""

    def __init__(
        self, chunks: Iterable[bytes], filename: str, media_type: str = "text/csv; charset=utf-8"
    ) -> None:
        self._rest = rest = iter(chunks)
        # Made now, while a failure can still have its own status.
        first = next(rest, b"")
        headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
        super().__init__(chain([first], rest), headers=headers, media_type=media_type)

    async def stream_response(self, send: Send) -> None:
        """A response that is left unfinished makes the server drop the connection, which browsers report."""
        try:
            await super().stream_response(send)
        except Refusal as refusal:
            # Some proxies hide that. A quote that never closes keeps the file from passing for whole CSV or JSON.
            last_line = f'\n"THIS FILE IS INCOMPLETE. {refusal.message}\n'
            await send({"type": "http.response.body", "body": last_line.encode(), "more_body": True})
        finally:
            # A reader who leaves would otherwise keep the work open until the next collection of garbage.
            if isinstance(self._rest, Generator):
                with anyio.CancelScope(shield=True):
                    await anyio.to_thread.run_sync(self._rest.close)
