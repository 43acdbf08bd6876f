"""What the servers hold for one namespace, in their own terms, past the code of the stores."""

import json
import re
from base64 import b64decode, b64encode

from tests.lab.runs import consume
from vastream.core.config import deployment
from vastream.stores.cassandra.connection import connected
from vastream.stores.influxdb.database import Database
from vastream.stores.kafka import clients
from vastream.stores.redis import _connect

NAMESPACE = "kept"
_TOPICS = re.compile(rf"{NAMESPACE}[.-]")


def take():
    return {"cassandra": _rows(), "influxdb": _points(), "kafka": _topics(), "redis": _keys()}


def load(dump):
    where = deployment()
    with clients.admin(where.kafka) as admin:
        admin.create_topics({name: {"num_partitions": 1} for name in dump["kafka"]})
        admin.wait_for_topics(list(dump["kafka"]))
        ids = {it["name"]: str(it["topic_id"]) for it in admin.describe_topics(list(dump["kafka"]))}
    producer, rows = clients.producer(where.kafka), json.dumps(dump["cassandra"])
    for name, topic in dump["kafka"].items():
        # Kafka alone chooses a topic's id, which a stream's position names.
        rows = rows.replace(topic["id"], ids[name])
    for name, topic in dump["kafka"].items():
        for key, value, headers in topic["messages"]:
            for other, each in dump["kafka"].items():
                headers = {header: it.replace(each["id"], ids[other]) for header, it in headers.items()}
            producer.send(
                name, value.encode(), key and key.encode(), [(k, v.encode()) for k, v in headers.items()]
            )
    producer.close(60)

    session, cassandra = connected(where.cassandra), json.loads(rows)
    for statement in cassandra["schema"]:
        session.execute(statement)
    for table, found in cassandra["tables"].items():
        insert = session.prepare(f"INSERT INTO {NAMESPACE}.{table} JSON ?")
        for row in found:
            session.execute(insert, [row])

    (database := Database.of(where)).run(f'CREATE DATABASE "{NAMESPACE}"')
    database._post("/write", "text/plain", body="\n".join(dump["influxdb"]).encode())

    client = _connect(where.redis)
    for key, (kind, value) in dump["redis"].items():
        if kind == "hash":
            client.hset(key, mapping={name: b64decode(each) for name, each in value.items()})
        else:
            client.zadd(key, value) if kind == "zset" else client.set(key, value)


def clear():
    where = deployment()
    connected(where.cassandra).execute(f"DROP KEYSPACE IF EXISTS {NAMESPACE}")
    Database.of(where).run(f'DROP DATABASE "{NAMESPACE}"')
    with clients.admin(where.kafka) as admin:
        if topics := list(filter(_TOPICS.match, admin.list_topics())):
            admin.delete_topics(topics)
    for key in (client := _connect(where.redis)).keys(f"{NAMESPACE}:*"):
        client.delete(key)


def _rows():
    session = connected(deployment().cassandra)
    described = list(session.execute(f"DESCRIBE KEYSPACE {NAMESPACE}"))
    tables = [name for _, kind, name, _ in described if kind == "table"]
    return {
        "schema": [statement for *_, statement in described],
        "tables": {
            it: [row for (row,) in session.execute(f"SELECT JSON * FROM {NAMESPACE}.{it}")] for it in tables
        },
    }


def _points():
    """As lines of InfluxDB's protocol."""

    def series(query):
        return json.loads(Database.of(deployment()).run(query).data)["results"][0].get("series", [])

    def field(value, kind):
        text = '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
        return {"string": text, "integer": f"{value}i"}.get(kind) or json.dumps(value)

    kinds, lines = {each["name"]: dict(each["values"]) for each in series("SHOW FIELD KEYS")}, []
    for each in series("SELECT * FROM /.*/ GROUP BY *"):
        tags = [f"{key}=" + re.sub(r"([,= ])", r"\\\1", it) for key, it in each["tags"].items() if it]
        for time, *values in each["values"]:
            named = (it for it in zip(each["columns"][1:], values, strict=True) if it[1] is not None)
            fields = ",".join(f"{key}={field(value, kinds[each['name']][key])}" for key, value in named)
            lines.append(f"{','.join([each['name'], *tags])} {fields} {time}")
    return lines


def _topics():
    with clients.admin(deployment().kafka) as admin:
        described = admin.describe_topics(sorted(filter(_TOPICS.match, admin.list_topics())))
    return {
        each["name"]: {
            "id": str(each["topic_id"]),
            "messages": [
                [
                    it.key and it.key.decode(),
                    it.value.decode(),
                    {key: text.decode() for key, text in it.headers},
                ]
                for it in consume(each["name"])
            ],
        }
        for each in described
    }


def _keys():
    client = _connect(deployment().redis)
    read = {
        "hash": lambda key: {
            name.decode(): b64encode(it).decode() for name, it in client.hgetall(key).items()
        },
        "zset": lambda key: {name.decode(): it for name, it in client.zrange(key, 0, -1, withscores=True)},
        "string": lambda key: client.get(key).decode(),
    }
    kinds = {key.decode(): client.type(key).decode() for key in sorted(client.keys(f"{NAMESPACE}:*"))}
    return {key: [kind, read[kind](key)] for key, kind in kinds.items()}
