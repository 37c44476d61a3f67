"""Supervising child processes, and their logs."""
