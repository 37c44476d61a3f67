"""What decisions and scores do to each group."""
