from wakeline_tools.stack.kafka import start_kafka

__all__ = ["start_kafka"]
