"""What joins the lineage rules to storage."""
