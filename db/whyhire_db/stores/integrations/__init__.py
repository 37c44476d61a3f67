"""Webhooks and Greenhouse orders."""
