"""Secrets that are handed out once and stored only as digests."""

import secrets
from hashlib import sha256


def new_token() -> str:
    return secrets.token_urlsafe(32)


def digest(token: str) -> str:
    """A token has 256 random bits, so it needs neither salt nor a slow hash."""
    return sha256(token.encode()).hexdigest()
