"""From bytes to a parsed event or a failure."""
