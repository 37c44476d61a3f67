"""The queue's sending side: adding jobs, publishing them and waiting for them."""
