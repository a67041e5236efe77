"""Change events, in the vocabulary of OpenMetadata."""
