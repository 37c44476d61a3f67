"""The use cases. Each takes a `Context`, and owns its permission, transaction and log entry."""
