"""The settings of one pool."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator

from whyhire.records import Record


class PoolSettings(Record):
    """How a pool is run. Unlike the spec, these take effect at once."""

    retrain: str | None = Field(
        default="0 3 * * MON", max_length=200, description="Cron; null for never"
    )
    audit: str | None = Field(
        default="0 4 1 * *", max_length=200, description="Cron; null for never"
    )
    time_zone: str = Field(default="UTC", max_length=64)
    bulk_advice: bool = Field(
        default=True, description="Advise everyone after an import or a promotion"
    )
    retention_days: int | None = Field(
        default=None, ge=1, le=36500, description="Null keeps everyone"
    )

    left_out: list[str] = Field(
        default=[], max_length=1000, description="Features that training leaves out for fairness"
    )

    @field_validator("retrain", "audit")
    @classmethod
    def _check_cron(cls, cron: str | None) -> str | None:
        try:
            if cron is not None:
                next(CronSim(cron, datetime.now(UTC)))
        except (CronSimError, StopIteration, ValueError) as error:
            raise ValueError(f"not a cron schedule such as '0 3 * * MON' ({error})") from None
        return cron

    @field_validator("time_zone")
    @classmethod
    def _check_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("not a time zone such as 'America/New_York'") from None
        return name
