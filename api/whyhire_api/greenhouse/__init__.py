"""The Greenhouse Assessment API, in which each pool is a test."""
