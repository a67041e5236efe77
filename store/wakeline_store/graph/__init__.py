"""What is derived from the events. A rebuild replaces all of it with a new generation."""
