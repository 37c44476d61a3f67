"""The Greenhouse Assessment API, in which each pool is a test."""

from whyhire_api.greenhouse.assessments import routes

__all__ = ["routes"]
