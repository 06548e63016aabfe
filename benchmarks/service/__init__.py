"""The service, on real Redis and a folder, beside the same work done without it."""
