"""One module for each subcommand. It parses, calls a use case, and prints."""
