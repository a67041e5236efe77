"""From messages to stored events."""
