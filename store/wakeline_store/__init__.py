"""Every MongoDB query, index and migration."""
