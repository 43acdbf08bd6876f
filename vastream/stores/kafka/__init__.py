"""The log on Kafka. docs/topics.md describes its topics."""

from vastream.core.deployment import Deployment
from vastream.stores.kafka.clients import admin
from vastream.stores.kafka.log import KafkaLog
from vastream.stores.kafka.topics import Topics

open_store = KafkaLog


def prepare(where: Deployment, *, new: bool = False) -> None:
    """Topics are made with their streams."""
    check(where)


def check(where: Deployment) -> str:
    with admin(where.kafka) as client:
        brokers = len(client.describe_cluster()["brokers"])
    if not brokers:
        raise where.kafka.silent("no broker is ready")
    return f"Kafka, {brokers} broker{'s' * (brokers > 1)}"


def erase(where: Deployment, stream: str) -> None:
    Topics(where, stream).erase()
