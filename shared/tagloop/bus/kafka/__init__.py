"""The production bus: Kafka, through kafka-python."""
