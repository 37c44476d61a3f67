"""Accounts, letters and candidates' requests."""
