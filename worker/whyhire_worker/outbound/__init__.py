"""Requests to other systems: webhooks, and Greenhouse's completion callback."""
