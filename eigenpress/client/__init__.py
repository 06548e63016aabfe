"""Using a running service from Python."""

from eigenpress.client.client import Client
from eigenpress.client.job import Job
from eigenpress.client.progress import Progress

__all__ = ["Client", "Job", "Progress"]
