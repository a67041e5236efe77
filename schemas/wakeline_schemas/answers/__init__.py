"""The parameters and replies of the routes that answer a question."""
