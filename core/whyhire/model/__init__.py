"""A trained model: what can be asked of it, what was measured of it, and its stored form."""
