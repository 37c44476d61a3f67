"""Letters to candidates, and the requests that they send back."""
