"""What would get a candidate recommended."""
