"""A trained model: its inputs, its classifier and its stored form."""
