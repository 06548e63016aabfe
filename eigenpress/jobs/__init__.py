"""What the API and the workers share: the store, a job's records, and the broker."""
