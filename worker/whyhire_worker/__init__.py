"""Celery workers, the jobs that they run, and the scheduler."""
