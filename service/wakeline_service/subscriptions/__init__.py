"""Which change events a subscription wants."""
