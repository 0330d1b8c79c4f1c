"""The server's configuration, read from FIRSTSTRIKE_* environment variables."""

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from firststrike.errors import BadInput


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FIRSTSTRIKE_", env_ignore_empty=True)

    database_url: str = "sqlite:///firststrike.db"
    admin_token: str | None = Field(None, repr=False)
    cache_mb: int = Field(512, ge=0)


def load_config() -> Config:
    try:
        return Config()
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput("bad_config", f"FIRSTSTRIKE_{str(first['loc'][0]).upper()}: {first['msg']}.") from None
