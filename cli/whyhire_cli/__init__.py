"""The `whyhire` command."""
