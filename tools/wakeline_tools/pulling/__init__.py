"""From the lineage API of another service into wakeline."""
