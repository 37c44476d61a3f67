"""The network classifier and the gradient-based advice methods."""
