"""Serves the questions to assistants, over the Model Context Protocol."""
