"""What Greenhouse sends and expects. It may add fields, so unknown ones are ignored."""

from typing import Annotated, Literal
from urllib.parse import parse_qs

from pydantic import BaseModel, Field, RootModel

from whyhire_api.bodies import Id, Text


class Applicant(BaseModel):
    email: Text | None = None
    greenhouse_profile_url: Text | None = None

    @property
    def application(self) -> str | None:
        query = (self.greenhouse_profile_url or "").partition("#")[0].partition("?")[2]
        id_ = parse_qs(query).get("application_id", [""])[0]
        return id_ if id_ and id_.isprintable() else None


class SendTest(BaseModel):
    partner_test_id: Id = Field(description="The pool's name")
    candidate: Applicant
    url: Annotated[Text, Field(max_length=600)] | None = None  # it must fit in an index


class Interview(BaseModel):
    partner_interview_id: Text


class RequestErrors(BaseModel):
    api_call: Text | None = None
    errors: list[str] | None = None
    partner_interview_id: Text | None = None


class OfferedTest(BaseModel):
    partner_test_id: str
    partner_test_name: str


class OfferedTests(RootModel[list[OfferedTest]]):
    pass


class Status(BaseModel):
    partner_status: Literal["waiting_for_profile", "scoring", "complete"]
    partner_profile_url: str | None = None
    partner_score: float | None = Field(default=None, description="From 0 to 100")
    metadata: dict[str, str | float | int] | None = None


class Received(BaseModel):
    status: int = 200
