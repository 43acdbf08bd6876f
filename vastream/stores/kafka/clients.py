"""Kafka's three clients, configured, and their failures explained."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors

from vastream.core.deployment import Kafka
from vastream.core.errors import Unreachable

TIMEOUT_MS = 15_000
# Kafka's own default is a little above this.
MAX_MESSAGE_BYTES = 900_000
_FOR_EVER_MS = 2**31 - 1
_SECURITY = "org.apache.kafka.common.security"
# Its failures are told once, by whoever meets them.
logging.getLogger("kafka").setLevel(logging.CRITICAL)

_admins: dict[Kafka, KafkaAdminClient] = {}
_administering = RLock()


@contextmanager
def explained(server: Kafka) -> Iterator[None]:
    try:
        yield
    except (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError):
        raise server.refusal() from None
    except (errors.KafkaError, OSError) as error:
        passing = isinstance(error, OSError | errors.KafkaTimeoutError) or error.retriable
        raise (server.silent if passing else server.failure)(error) from None


@contextmanager
def admin(server: Kafka) -> Iterator[KafkaAdminClient]:
    """One for the process. After a failure it is made anew, so that it never waits on a dead connection."""
    with _administering, explained(server):
        _knock(server)
        if server not in _admins:
            try:
                _admins[server] = KafkaAdminClient(**login(server))
            except errors.KafkaTimeoutError:
                # A broker hangs up on a wrong login just as it does while it starts.
                raise Unreachable(
                    f"{server.refusal()} It may also be starting, or differ about TLS."
                ) from None
        try:
            yield _admins[server]
        except (errors.KafkaError, OSError):
            _admins.pop(server).close()
            raise


def consumer(server: Kafka) -> KafkaConsumer:
    return KafkaConsumer(
        **login(server),
        enable_auto_commit=False,
        auto_offset_reset="none",
        allow_auto_create_topics=False,
        isolation_level="read_committed",
        fetch_max_wait_ms=20,
        max_poll_records=5_000,
    )


def producer(server: Kafka, transactional_id: str | None = None) -> KafkaProducer:
    """It never gives a message up: only its own resending is known to the broker as a repeat."""
    return KafkaProducer(
        **login(server),
        transactional_id=transactional_id,
        enable_idempotence=True,
        acks="all",
        delivery_timeout_ms=_FOR_EVER_MS,
        max_block_ms=4 * TIMEOUT_MS if transactional_id else _FOR_EVER_MS,
        compression_type="zstd",
        batch_size=500_000,
        linger_ms=20,
        allow_auto_create_topics=False,
        metrics_enabled=False,
    )


def java_options(server: Kafka) -> dict[str, str]:
    """The same login for Kafka's Java client, which Spark uses."""
    options = {"bootstrap.servers": server.address, "security.protocol": server.protocol}
    if server.password:
        module = "plain.PlainLoginModule" if server.mechanism == "PLAIN" else "scram.ScramLoginModule"
        password = server.secret.replace("\\", "\\\\").replace('"', '\\"')
        login = f'{_SECURITY}.{module} required username="{server.user}" password="{password}";'
        options |= {"sasl.mechanism": server.mechanism, "sasl.jaas.config": login}
    if server.tls and server.authority:
        options |= {"ssl.truststore.type": "PEM", "ssl.truststore.certificates": server.authority}
    timeouts = dict.fromkeys(("request.timeout.ms", "default.api.timeout.ms"), str(TIMEOUT_MS))
    return options | timeouts | {"isolation.level": "read_committed"}


def login(server: Kafka) -> dict[str, Any]:
    login = {
        "sasl_mechanism": server.mechanism,
        "sasl_plain_username": server.user,
        "sasl_plain_password": server.secret,
    }
    return (login if server.password else {}) | {
        "bootstrap_servers": server.address.split(","),
        "client_id": "vastream",
        "security_protocol": server.protocol,
        "ssl_context": server.context(),
        "request_timeout_ms": TIMEOUT_MS,
        "bootstrap_timeout_ms": 5_000,
        "reconnect_backoff_max_ms": 1_000,
    }


def _knock(server: Kafka) -> None:
    """The clients keep trying a closed port for their whole timeout."""
    if not server.listens():
        if stale := _admins.pop(server, None):
            stale.close()
        raise server.silent()
