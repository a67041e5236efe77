"""Every use of Kafka by the worker."""
