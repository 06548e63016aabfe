"""The Celery app, running a batch, and the sweep."""
