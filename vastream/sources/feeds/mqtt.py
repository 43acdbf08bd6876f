"""One's own sensors, through an MQTT broker.

The broker keeps a session for the feed, and a message is acknowledged only once it is stored.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from secrets import token_hex
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector
from ssl import SSLSocket
from time import monotonic
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from pydantic import AfterValidator
from pydantic_core import from_json

from vastream.core.records import READINGS
from vastream.core.settings import setting
from vastream.core.wording import stamp
from vastream.sources import calling
from vastream.sources.calling import CallFailed
from vastream.sources.feeds.feed import Feed, Haul, Line, Place, address_of
from vastream.sources.feeds.messages import decoded, encoded
from vastream.sources.readings.parameters import identify

MAX_MESSAGE_BYTES = 1_000_000
HAUL_SECONDS, HAUL_MESSAGES = 1.0, 5_000
# A broker sends only some messages ahead of their acknowledgement, so a lull ends a haul.
_LULL_SECONDS = 0.02
# The arrivals of so many messages before the latest haul are kept, in case their acknowledgements were lost.
_KEPT_ARRIVALS = 100
_FIELD = re.compile(r"\{(\w+)\}")
_NOT_MEASURED = {"station", "time", "timestamp", "ts", "qualifier", "lat", "lon", "id"}


def _topic(topic: str) -> str:
    *levels, last = _FIELD.sub("+", topic).split("/")
    if any(re.search("[+#]", each) and each != "+" for each in [*levels, last.replace("#", "+")]):
        raise ValueError("give +, a {field} or a final # a level of its own, as in river/{station}/#")
    return topic


class Mqtt(Feed):
    title = "MQTT"
    about = "Your own sensors, through a broker. A message is a JSON object, or a bare number."
    required = ("address", "topic")
    repeats = False

    address: Annotated[str, address_of("mqtt", "mqtts")] = setting(
        "", "Address", "That of the broker, such as mqtts://user@broker:8883."
    )
    topic: Annotated[str, AfterValidator(_topic)] = setting(
        "", "Topic", "A level in braces fills that field: river/{station}/{attribute}.", max_length=1_000
    )
    token: str = setting("", "Password", "Where the broker wants one.")

    def hauls(self, place: Place, line: Line) -> Iterator[Haul]:
        # Kept first, so that the broker never holds a session that nobody comes back to.
        if not place:
            yield Haul(place := {"client": f"vastream{token_hex(7)}"})
        received: list[MQTTMessage] = []
        before: dict[str, str] = place.get("arrivals", {})
        client = self._connected(place["client"], received, line)
        try:
            while not line.stop.is_set():
                deadline, count = monotonic() + HAUL_SECONDS, -1
                while count < (count := len(received)) < HAUL_MESSAGES and monotonic() < deadline:
                    if not _turn(client, _LULL_SECONDS if received else HAUL_SECONDS):
                        raise CallFailed(self.address, "closed the connection, or fell silent.")
                arrivals: dict[str, str] = {}
                messages = [
                    each
                    for message in received
                    for each in self._messages(
                        message, line, cache(partial(_arrival, message, before, arrivals))
                    )
                ]
                if arrivals:
                    # Kept first, so that these have the same time if they are sent again after a crash.
                    earlier = list(place.get("arrivals", {}).items())[-_KEPT_ARRIVALS:]
                    yield Haul(place := {**place, "arrivals": dict(earlier) | arrivals})
                yield Haul(place, decoded(messages, line) if messages else None, connected=True)
                for message in received:
                    client.ack(message.mid, message.qos)
                received.clear()
        finally:
            client.disconnect()

    def _connected(self, id: str, received: list[MQTTMessage], line: Line) -> Client:
        parts, answers = urlsplit(self.address), list[Any]()
        client = Client(CallbackAPIVersion.VERSION2, id, clean_session=line.previewing, manual_ack=True)
        client.on_message = lambda _, __, message: received.append(message)
        client.on_connect = lambda _, __, ___, code, ____: answers.append(code)
        client.on_subscribe = lambda _, __, ___, codes, ____: answers.extend(codes)
        if parts.username:
            client.username_pw_set(
                unquote(parts.username), self.token or unquote(parts.password or "") or None
            )
        if secure := parts.scheme == "mqtts":
            client.tls_set()
        try:
            port = parts.port or (8883 if secure else 1883)
            client.connect(parts.hostname or "", port, keepalive=max(round(calling.SILENCE_SECONDS), 1))
        except (OSError, ValueError) as error:
            raise CallFailed(self.address, f"cannot be reached: {error}.") from None
        client.subscribe(_FIELD.sub("+", self.topic), qos=1)
        deadline = monotonic() + calling.SILENCE_SECONDS
        while len(answers) < 2 and monotonic() < deadline and _turn(client, 0.1):
            pass
        if len(answers) < 2 or any(each.is_failure for each in answers):
            client.disconnect()
            said = next(
                (f"refuses: {each}" for each in answers if each.is_failure), "does not answer as a broker"
            )
            raise CallFailed(self.address, f"{said}.")
        return client

    def _messages(self, message: MQTTMessage, line: Line, arrival: Callable[[], datetime]) -> list[bytes]:
        """In the form of docs/topics.md. What cannot be brought into it is passed on, to be set aside."""
        if len(message.payload) > MAX_MESSAGE_BYTES:
            return encoded([{"rejected": {"reason": f"a message of over {MAX_MESSAGE_BYTES / 1e6:g} MB"}}])
        with suppress(ValueError):
            sent = from_json(message.payload)
            levels = zip(self.topic.split("/"), message.topic.split("/"), strict=False)
            named = {field[1]: level for pattern, level in levels if (field := _FIELD.fullmatch(pattern))}
            records = [{"value": each} if type(each) in (int, float) else each for each in _listed(sent)]
            if all(isinstance(each, dict) for each in records):
                # A retained message is old, and comes again at each connection.
                records = [
                    named | each | {"time": _time_of(each) or stamp(arrival() + timedelta(microseconds=at))}
                    for at, each in enumerate(records)
                    if not message.retain or _time_of(each)
                ]
                is_readings = line.pipeline.schema == READINGS
                return encoded(
                    [one for each in records for one in (_readings(each) if is_readings else [each])]
                )
        return [bytes(message.payload)]


def _turn(client: Client, seconds: float) -> bool:
    """Whether it is still connected. The client's own loop fails in a process with over 1,024 open files."""
    if (socket := client.socket()) is None:
        return False
    with DefaultSelector() as selector:
        selector.register(socket, EVENT_READ | EVENT_WRITE * client.want_write())
        # TLS may hold bytes that it has taken from the socket already.
        if not (isinstance(socket, SSLSocket) and socket.pending()):
            selector.select(seconds)
    steps = (client.loop_read, client.loop_write, client.loop_misc)
    return all(step() == MQTTErrorCode.MQTT_ERR_SUCCESS for step in steps)


def _listed(sent: Any) -> list[Any]:
    return sent if isinstance(sent, list) else [sent]


def _time_of(record: dict[str, Any]) -> Any:
    return record.get("time") or record.get("timestamp") or record.get("ts")


def _arrival(message: MQTTMessage, before: dict[str, str], arrivals: dict[str, str]) -> datetime:
    """When it first came, which is noted in `arrivals`. A message is sent again under the same number."""
    key = f"{message.mid} {zlib.crc32(message.topic.encode() + message.payload)}"
    time = datetime.fromisoformat(before[key]) if message.dup and key in before else datetime.now(UTC)
    if message.qos:
        arrivals[key] = stamp(time)
    return time


def _readings(record: dict[str, Any]) -> list[dict[str, Any]]:
    """It is one reading, or has a number under each sensor's name."""
    if "value" in record:
        values = {record.get("attribute"): record["value"]}
    else:
        values = {
            key: it for key, it in record.items() if key not in _NOT_MEASURED and type(it) in (int, float)
        }
    found = [
        record | {"source_column": record.get("source_column", name), "value": value} | _meaning(name, record)
        for name, value in values.items()
        if isinstance(name, str)
    ]
    return found or [record]


def _meaning(name: str, record: dict[str, Any]) -> dict[str, Any]:
    attribute, unit = identify(name)
    return {"attribute": attribute, "unit": record.get("unit") or unit}
