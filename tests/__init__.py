"""A regular package, or the `tests` that marquez-python installs would be imported in its place."""
