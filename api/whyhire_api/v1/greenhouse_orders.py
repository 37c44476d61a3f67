"""What Greenhouse has ordered, for those who run the integration."""

from pydantic import BaseModel, Field

from whyhire_api.bodies import Input, Query, Text
from whyhire_api.routing import POOL, Routes
from whyhire_service import greenhouse
from whyhire_service.context import Context

routes = Routes("greenhouse_orders")


class OrderQuery(Query):
    before: float | None = Field(None, description="The `created_at` of the last one seen")
    limit: int = Field(100, ge=1, le=1000)


class GreenhouseOrder(BaseModel):
    id: str
    key: int | None = Field(description="The candidate's. Null while the order waits for a profile")
    complete: bool
    callback: str | None = Field(description="How the last attempt to tell Greenhouse ended")
    errors: list[str] | None = Field(description="As Greenhouse reported them")
    created_at: float


class GreenhouseOrders(BaseModel):
    orders: list[GreenhouseOrder]


@routes.serve(f"GET {POOL}/greenhouse-orders", greenhouse.list_orders)
def list_greenhouse_orders(ctx: Context, pool: str, query: OrderQuery) -> GreenhouseOrders:
    """A pool's orders, newest first"""
    found = greenhouse.list_orders(ctx, pool, query.before, query.limit)
    return GreenhouseOrders(orders=[GreenhouseOrder(**vars(order)) for order in found])


class Person(Input):
    email: Text


class Erased(BaseModel):
    erased: int


@routes.serve(f"POST {POOL}/greenhouse-orders/erase", greenhouse.erase_waiting_orders)
def erase_waiting_orders(ctx: Context, pool: str, body: Person) -> Erased:
    """Erase the orders of someone whose profile never arrived

    Erasing a candidate erases their orders too.
    """
    return Erased(erased=greenhouse.erase_waiting_orders(ctx, pool, body.email))
