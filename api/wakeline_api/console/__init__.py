"""The web console: static files that call the public routes like any other client."""
