"""Pools, their settings and their specs."""
