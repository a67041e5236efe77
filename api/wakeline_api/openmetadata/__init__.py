"""The Events API of OpenMetadata."""
