"""A worker: a supervisor, and under it one Celery process for each core or GPU."""
