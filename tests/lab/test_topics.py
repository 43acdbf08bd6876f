"""What outside producers and consumers see."""

import json
from datetime import UTC, datetime

import pytest
from kafka import KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType

from tests.lab.runs import consume, eventually, produce, working
from tests.toy.pipelines.toy import batch
from tests.toy.streams import work
from vastream.core.config import deployment
from vastream.stores.kafka import clients
from vastream.stores.kafka.log import KafkaLog
from vastream.tasks import history
from vastream.tasks.ingest import append
from vastream.tasks.status import rejected, status
from vastream.tasks.streams import create_stream

pytestmark = pytest.mark.lab

GARBAGE = {
    b"\xff\xfe{}": "not UTF-8",
    b"hello": "not a JSON object",
    b'{"text": "cut off': "broken JSON",
    b"": "an empty message",
    b'{"text": "when?"}': "no time",
    b'{"time": "03/04/2024", "text": "which month?"}': "unreadable time",
    b'{"time": "2024-03-04T12:00:00Z"}': "no text",
    b'{"a":' * 9_000 + b"1" + b"}" * 9_000: "JSON nested over 500 levels deep",
}


def post(number):
    return json.dumps({"id": number, "time": 1_709_553_600 + number, "text": f"post {number}"}).encode()


@pytest.fixture
def toy(lab, monkeypatch, request):
    monkeypatch.setenv("VASTREAM_WORKSPACE", str(request.config.rootpath / "tests/toy"))
    return create_stream("toy", "toy")


@pytest.mark.parametrize("engine", ["local", "spark"])
def test_garbage_goes_to_the_rejected_topic_with_its_reason_and_stops_nothing(lab, engine):
    stream = create_stream("posts", "events")
    produce("vastream.posts", [post(0), *GARBAGE])
    with working("--engine", engine):
        eventually(lambda: status(stream).rejected == len(GARBAGE))
        produce("vastream.posts", [None], key=b"a tombstone")
        produce("vastream.posts", [post(1)])
        eventually(lambda: status(stream).records == 2)
        assert status(stream).error is None
    told = [json.loads(each.value) for each in consume("vastream-rejected.posts")]
    assert [each["reason"] for each in told] == [*GARBAGE.values(), "an empty message"]
    assert told[1] == {"source": "vastream.posts/0", "line": 2, "reason": "not a JSON object", "raw": "hello"}
    assert rejected(stream).to_dicts() == told
    (records,) = history.records(stream)
    assert records.select("id", "time").row(0) == ("0", datetime(2024, 3, 4, 12, tzinfo=UTC))


def test_own_messages_are_keyed_plain_json(toy):
    append(toy, [batch([1])])
    (message,) = consume("vastream.toy")
    assert message.key == b"1"
    assert json.loads(message.value) == {
        "id": "1",
        "time": "2020-01-01T00:00:01Z",
        "word": "w1",
        "source": "toy",
    }


def test_record_too_large_for_a_message_is_set_aside(toy):
    append(toy, [batch([1], "x" * 1_000_000), batch([2])])
    work(toy)
    assert (status(toy).records, rejected(toy)["reason"].str.contains("900,000 bytes").to_list()) == (
        1,
        [True],
    )


@pytest.mark.parametrize("compression", ["gzip", "snappy", "lz4"])
def test_only_committed_transactions_of_any_compression_are_read(lab, compression):
    stream = create_stream("posts", "events")
    producer = KafkaProducer(
        **clients.login(deployment().kafka), transactional_id=compression, compression_type=compression
    )
    producer.init_transactions()
    for number, end in enumerate([producer.abort_transaction, producer.commit_transaction]):
        producer.begin_transaction()
        producer.send("vastream.posts", post(number))
        producer.flush()
        end()
    producer.close()
    eventually(lambda: work(stream) or status(stream).records)
    assert [id for frame in history.records(stream) for id in frame["id"]] == ["1"]


def test_messages_that_expired_unread_are_told_of(toy):
    append(toy, [batch([0])])
    work(toy)
    append(toy, [batch(range(1, 6))])
    with clients.admin(deployment().kafka) as admin:
        admin.delete_records({TopicPartition("vastream.toy", 0): 4})
    work(toy)
    assert status(toy).records == 3
    assert rejected(toy)["reason"].to_list() == [
        "3 messages expired before they were read. Raise retention.log."
    ]


def test_topic_that_was_made_again_is_read_from_its_beginning(toy):
    append(toy, [batch(range(5))])
    work(toy)
    toy.log.topics.erase()
    append(toy, [batch(range(5, 12))])
    work(toy)
    assert status(toy).records == 12


def test_retention_of_the_log_is_its_topics_and_a_default_does_not_undo_it(toy, monkeypatch):
    monkeypatch.setenv("VASTREAM_RETENTION_LOG", "2h")
    create_stream("toy", "toy")
    monkeypatch.delenv("VASTREAM_RETENTION_LOG")
    append(create_stream("toy", "toy"), [batch([1])])
    topic = ConfigResource(ConfigResourceType.TOPIC, "vastream.toy")
    with clients.admin(deployment().kafka) as admin:
        eventually(lambda: "7200000" in str(admin.describe_configs([topic])))


def test_garbage_is_copied_once_whoever_reads_it_and_in_whatever_turns(toy):
    other = KafkaLog(deployment(), "toy", toy.log.decoder.codec)
    for number, readers in enumerate([[toy.log, toy.log], [other, toy.log], [toy.log, other], [other]]):
        produce("vastream.toy", [b"%d" % number])
        for log in readers:
            assert log.read("").batch.rejected.height == number + 1
    assert [json.loads(each.value)["raw"] for each in consume("vastream-rejected.toy")] == list("0123")
