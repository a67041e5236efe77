"""Datasets, jobs and runs in full, many at a time: the number of queries does not depend on how many."""
