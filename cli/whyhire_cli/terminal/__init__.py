"""Tables, progress bars and summaries."""
