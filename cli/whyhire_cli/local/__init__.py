"""What the commands on a file share."""
