"""The local stack: real MongoDB and Kafka servers, a worker and an API, without Docker or root."""
