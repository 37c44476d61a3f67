"""What the environment says about this installation."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from whyhire.errors import RequestError


@dataclass(frozen=True)
class Settings:
    home: Path
    database_url: str
    broker_url: str | None  # None selects the embedded broker
    lease_seconds: float = 30

    @classmethod
    def from_environment(cls) -> Self:
        home = Path(os.environ.get("WHYHIRE_HOME") or "~/.whyhire").expanduser().resolve()
        return cls(
            home=home,
            database_url=os.environ.get("WHYHIRE_DATABASE_URL") or f"sqlite:///{home}/whyhire.db",
            broker_url=os.environ.get("WHYHIRE_BROKER_URL") or None,
            lease_seconds=positive_number("WHYHIRE_LEASE_SECONDS", cls.lease_seconds),
        )

    def make_home(self) -> Path:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise RequestError(f"Cannot create {self.home}: {error}. Set WHYHIRE_HOME.") from None
        return self.home


def positive_number(variable: str, default: float) -> float:
    text = os.environ.get(variable) or str(default)
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise RequestError(f"{variable} must be a positive number, not {text!r}.")
    return float(text)
