"""The reasoning behind each answer, as pure functions over plain values."""
