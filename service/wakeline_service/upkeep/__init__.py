"""Work on the database as a whole: rebuilds, erasure, pruning and migration."""
