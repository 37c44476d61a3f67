"""Pools, their models and audits, and the log."""
