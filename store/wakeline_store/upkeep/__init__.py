"""Work on the store as a whole: naming rules, rebuilds, erasure and pruning."""
