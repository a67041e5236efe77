"""What all collections share: the connection, the codec, leases and transactions."""
