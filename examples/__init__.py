"""A regular package, or the `examples` that marquez-python installs would be imported in its place."""
