"""What operators look at: counts of events, and what the workers report."""
