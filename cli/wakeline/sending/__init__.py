"""From files of events to Kafka or the HTTP API."""
