"""The server's configuration: FIRSTSTRIKE_* environment variables, and the file of the owner's key."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from firststrike.errors import BadInput, Unavailable

INGEST_PREFIX = "fsi_"
KEY_FILE = Path("firststrike.key")


class Config(BaseSettings):
    """docs/api.md describes each, under Environment."""

    model_config = SettingsConfigDict(env_prefix="FIRSTSTRIKE_", env_ignore_empty=True)

    database_url: str = "sqlite:///firststrike.db"
    admin_token: str | None = Field(None, repr=False)

    root_path: str = Field("", pattern=r"^(/[\w.~-]+)*/?$")
    behind_proxy: bool = False
    failed_sign_ins_per_minute: int = Field(20, ge=0)
    events_per_minute: int = Field(6_000_000, ge=0)
    enrollments_per_minute: int = Field(300, ge=0)
    parses_per_minute: int = Field(60, ge=0)
    cache_mb: int = Field(512, ge=0)

    @field_validator("admin_token")
    @classmethod
    def _can_be_sent(cls, token: str | None) -> str | None:
        # An ingest key is never compared with the token, so the token must not look like one.
        if token and (token != token.strip() or not token.isascii() or token.startswith(INGEST_PREFIX)):
            raise ValueError(
                f"it must be ASCII, with no space at either end, and must not begin with {INGEST_PREFIX}"
            )
        return token


def load_config() -> Config:
    """Raises `BadInput`, naming the variable at fault."""
    try:
        return Config()
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput("bad_config", f"FIRSTSTRIKE_{str(first['loc'][0]).upper()}: {first['msg']}.") from None


def read_or_make_key() -> str:
    """The owner's key of a server that has no admin token. Servers that start at once get the same one."""
    try:
        if not KEY_FILE.exists():
            _make_key_file()
        key = KEY_FILE.read_text("ascii", errors="replace").strip()
    except OSError as error:
        cause = f"Can't keep the owner's key in {KEY_FILE.absolute()}: {error.strerror}."
        raise Unavailable("no_key_file", f"{cause} Fix that, or set FIRSTSTRIKE_ADMIN_TOKEN.") from None
    if not re.fullmatch(r"fso_[0-9a-f]{48}", key):
        raise BadInput("bad_key_file", f"{KEY_FILE.absolute()} holds no key. Delete it to get a new one.")
    return key


def _make_key_file() -> None:
    # A temporary file has mode 0600 from the start. A link shows it whole, and never replaces another server's.
    with tempfile.NamedTemporaryFile(dir=".", prefix=f"{KEY_FILE}.", buffering=0) as draft:
        draft.write(f"fso_{secrets.token_hex(24)}".encode())
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, KEY_FILE)
