"""What events mean: from bytes to assets, edges and runs, and the rules over them. No I/O and no clock."""
