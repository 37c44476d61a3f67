"""What the environment says about this installation."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from whyhire.errors import RequestError

_Words = BeforeValidator(
    lambda text: text.lower().replace(",", " ").split() if isinstance(text, str) else text
)


class Settings(BaseSettings):
    """Each field is the variable `WHYHIRE_` and its name."""

    model_config = SettingsConfigDict(
        env_prefix="WHYHIRE_",
        env_ignore_empty=True,
        str_strip_whitespace=True,
        validate_assignment=True,
    )

    home: Path = Path("~/.whyhire")
    database_url: str = ""  # by default, SQLite in `home`
    broker_url: str | None = None  # None selects the embedded broker
    public_url: str | None = None
    lease_seconds: float = Field(default=30, gt=0, allow_inf_nan=False)
    log_level: Annotated[
        Literal["debug", "info", "warning", "error", "critical"], BeforeValidator(str.lower)
    ] = "info"
    rate_limit: float = Field(default=10_000, gt=0, allow_inf_nan=False)
    webhook_networks: Annotated[list[str], NoDecode, _Words] = []
    greenhouse_key: str | None = None
    greenhouse_hosts: Annotated[list[str], NoDecode, _Words] = ["*.greenhouse.io"]

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            problem = error.errors()[0]
            name = f"WHYHIRE_{problem['loc'][0]}".upper()
            raise RequestError(f"{name} is not valid. {problem['msg']}.") from None

    def model_post_init(self, _: Any) -> None:
        self.home = self.home.expanduser().resolve()
        self.database_url = self.database_url or f"sqlite:///{self.home}/whyhire.db"

    def make_home(self) -> Path:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise RequestError(f"Cannot create {self.home}: {error}. Set WHYHIRE_HOME.") from None
        return self.home
