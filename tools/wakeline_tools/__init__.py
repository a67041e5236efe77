"""What the commands use besides the service: the local stack, the sample, and readers of other services."""
