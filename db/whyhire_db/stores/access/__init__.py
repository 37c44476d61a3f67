"""Keys, accounts, sessions and idempotency receipts."""
