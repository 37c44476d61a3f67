"""Commands that work on a file."""
