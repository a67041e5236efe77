"""Models, limits, ids and settings; bytes to verdict to derived facts. No I/O and no clock."""
