"""From one valid event to its shape: the assets and relations that it asserts."""
