"""The routes under /v1, a module for each kind of record."""

from importlib import import_module

_MODULES = (
    *("pools", "uploads", "candidates", "orders", "jobs", "results", "models", "audits"),
    *("rights", "log", "webhooks", "greenhouse_orders", "keys"),
)
ROUTES = [import_module(f"{__name__}.{name}").routes for name in _MODULES]
