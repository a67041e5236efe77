"""wakeline's own routes."""
