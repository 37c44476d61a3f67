"""How work reaches the workers. The API uses this package of the worker and no other."""
