"""Commands on the service's records."""
