"""The wakeline command, the local stack and the sample."""
