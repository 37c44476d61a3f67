"""Commands that run and check the service's processes."""
