"""Documents and pictures for people."""
