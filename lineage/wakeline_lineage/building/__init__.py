"""What a facet's module works with."""
