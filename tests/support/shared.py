"""Data that may lie beside this checkout. Tests that need it skip when it does not."""

from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"
