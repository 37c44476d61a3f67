"""Storing, reading and erasing candidates."""
