"""API keys, and what integrations keep."""
