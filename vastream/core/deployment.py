"""What can be configured: the form of each store, the engine, the servers and how long data is kept."""

import re
import socket
import ssl
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from vastream.core.errors import InputError, Unreachable, VastreamError
from vastream.core.windows import parse_duration

# The server that is each role's other form.
SERVERS = {"log": "kafka", "hot": "redis", "archive": "cassandra", "series": "influxdb"}
EMBEDDED = "embedded"

_HOST_AND_PORT = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}"


def _addresses(text: str) -> str:
    text = text.replace(" ", "")
    if text and not re.fullmatch(f"{_HOST_AND_PORT}(?:,{_HOST_AND_PORT})*", text):
        raise ValueError("write it as HOST:PORT, or several with commas between")
    if any(not 0 < int(port) < 65_536 for port in re.findall(r":(\d+)(?:,|$)", text)):
        raise ValueError("a port is from 1 to 65535")
    return text


def _readable(file: str) -> str:
    try:
        if file:
            Path(file).read_text(encoding="utf-8")
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read {file}: {getattr(error, 'strerror', 'it is not text')}") from None
    return file


def _age(value: object) -> timedelta | None:
    if str(value).strip().lower() == "forever":
        return None
    if not timedelta(minutes=1) <= (age := parse_duration(str(value))) <= timedelta(days=36_600):
        raise ValueError('choose from 1m to 36600d, or "forever"')
    return age


File = Annotated[str, AfterValidator(_readable)]
Age = Annotated[timedelta | None, BeforeValidator(_age)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class Server(Table):
    """Holds what its files say, since it travels to executors that do not have them."""

    title: ClassVar[str]

    # There is no default, so that nothing is ever sent to a server that nobody named.
    address: Annotated[str, AfterValidator(_addresses)] = ""
    user: str = Field(default="vastream", pattern=r"^[\w.@-]{1,64}$")
    password: SecretStr = SecretStr("")
    password_file: File = ""
    tls: bool = False
    ca_file: File = ""
    authority: str = Field(default="", exclude=True, repr=False)

    @model_validator(mode="after")
    def _with_files(self) -> Self:
        if self.password_file and not self.password:
            text = Path(self.password_file).read_text(encoding="utf-8-sig")
            object.__setattr__(self, "password", SecretStr(text.strip()))
        if not self.secret.isprintable():
            raise ValueError("its password has a line break or another control character")
        if self.ca_file:
            object.__setattr__(self, "authority", Path(self.ca_file).read_text(encoding="utf-8-sig"))
            try:
                self.context()
            except (ssl.SSLError, TypeError):
                raise ValueError(f"{self.ca_file} holds no certificate in PEM form") from None
        return self

    @property
    def name(self) -> str:
        return self.title.lower()

    @property
    def secret(self) -> str:
        return self.password.get_secret_value()

    def endpoints(self) -> list[tuple[str, int]]:
        if not self.address:
            cure = f"Start it with: vastream lab up. Or set VASTREAM_{self.name.upper()}_ADDRESS."
            raise InputError(f"{self.title} has no address. {cure}")
        parts = (each.rpartition(":") for each in self.address.split(","))
        return [(host.strip("[]"), int(port)) for host, _, port in parts]

    def listens(self) -> bool:
        """Whether any of its ports is open: a quick look that needs no driver and no login."""
        for endpoint in self.endpoints():
            with suppress(OSError), socket.create_connection(endpoint, timeout=2):
                return True
        return False

    def context(self) -> ssl.SSLContext | None:
        return ssl.create_default_context(cadata=self.authority or None) if self.tls else None

    def silent(self, cause: object = "") -> Unreachable:
        detail = f" ({self.told(cause)})" if cause else ""
        return Unreachable(f"{self.title} at {self.address} does not answer{detail}.")

    def refusal(self) -> VastreamError:
        variable = f"VASTREAM_{self.name.upper()}"
        cure = f"Check {variable}_USER and {variable}_PASSWORD."
        return VastreamError(f"{self.title} at {self.address} refuses the login. {cure}")

    def failure(self, cause: object) -> VastreamError:
        return VastreamError(f"{self.title} at {self.address} failed: {self.told(cause)}.")

    def told(self, cause: object) -> str:
        """In one line, and without the password."""
        text = str(cause).replace(self.secret, "***") if self.secret else str(cause)
        return (text.strip() or type(cause).__name__).splitlines()[0][:200].rstrip(".")


class Kafka(Server):
    title = "Kafka"
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    # Of a new stream's topic. One keeps all records in order, and Spark still reads it in parallel.
    partitions: int = Field(default=1, ge=1, le=256)

    @property
    def protocol(self) -> str:
        return ("SASL_" if self.password else "") + ("SSL" if self.tls else "PLAINTEXT")


class Redis(Server):
    title = "Redis"


class Cassandra(Server):
    title = "Cassandra"
    # Of a new keyspace.
    replication: int = Field(default=1, ge=1, le=9)
    # A lock outlives its holder by this many seconds.
    lease: int = Field(default=20, ge=3, le=600)


class InfluxDB(Server):
    title = "InfluxDB"


class Spark(Server):
    """`address` is a standalone master's. Without one, Spark runs on this machine's cores."""

    title = "Spark"
    # The most that one process takes of a cluster. 0 takes all, and leaves none for a second.
    cores: int = Field(default=0, ge=0)
    memory: str = Field(default="1g", pattern=r"^\d+[mg]$")
    # The name by which executors reach this machine. Default: the address that leads to the master.
    driver_host: str = ""


class Airflow(Server):
    """Its API server. With an address, workflows run there, and not in the embedded queue."""

    title = "Airflow"
    # The profile under which its tasks run. Under another, it has other streams, and is not used.
    profile: Literal["laptop", "lab"] | None = None

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.address.partition(',')[0]}"


class Smtp(Server):
    """For alerts by e-mail. With `tls`, port 465 is secured at once, and any other by STARTTLS."""

    title = "SMTP"
    sender: str = Field(default="vastream@localhost", pattern=r"^[^\s@<>,]+@[^\s@<>,]+$")


class Web(Table):
    # The dashboard's address as others reach it, where that is a name or lies behind a proxy.
    url: str = Field(default="", pattern=r"^$|^https?://[\w.:\[\]-]+/?$")
    # Further names that it answers to, with commas between.
    hosts: str = ""
    # While there is no user, "admin" is made with the password in this file.
    admin_password_file: File = ""


class Logs(Table):
    format: Literal["text", "json"] = "text"


class Forms(Table):
    """None leaves the choice to the profile."""

    log: Literal["embedded", "kafka"] | None = None
    hot: Literal["embedded", "redis"] | None = None
    archive: Literal["embedded", "cassandra"] | None = None
    series: Literal["embedded", "influxdb"] | None = None


class Retention(Table):
    log: Age = timedelta(days=7)
    hot: Age = None
    archive: Age = None
    series: Age = None
    reports: Age = timedelta(days=90)


class Tables(Table):
    # What the column store may keep in one process. DuckDB may use as much again.
    memory_mb: int = Field(default=2_048, ge=64)
    # What runs Explore's sketches. Spark's executors must see the home's folder at the same path.
    engine: Literal["local", "spark"] = "local"


class Lab(Table):
    # A private key and its certificate, for those of the lab's servers that have `tls`.
    certificate_file: File = ""


class Deployment(Table):
    profile: Literal["laptop", "lab"] = "laptop"
    engine: Literal["local", "spark"] | None = None
    # Begins the names of topics, keys, the keyspace and the database, so that groups can share servers.
    namespace: str = Field(default="vastream", pattern=r"^[a-z][a-z0-9_]{0,31}$")
    stores: Forms = Forms()
    retention: Retention = Retention()
    kafka: Kafka = Kafka()
    redis: Redis = Redis()
    cassandra: Cassandra = Cassandra()
    influxdb: InfluxDB = InfluxDB()
    spark: Spark = Spark()
    airflow: Airflow = Airflow()
    smtp: Smtp = Smtp()
    web: Web = Web()
    logs: Logs = Logs()
    tables: Tables = Tables()
    lab: Lab = Lab()

    def form(self, role: str) -> str:
        return getattr(self.stores, role) or (SERVERS[role] if self.profile == "lab" else EMBEDDED)

    def engine_name(self) -> str:
        return self.engine or ("spark" if self.profile == "lab" else "local")

    def server(self, name: str) -> Server:
        found: Server = getattr(self, name)
        return found

    def servers_in_use(self) -> list[Server]:
        stores = [self.server(form) for role in SERVERS if (form := self.form(role)) != EMBEDDED]
        return stores + ([self.spark] if self.engine_name() == "spark" and self.spark.address else [])

    def uses_airflow(self) -> bool:
        return bool(self.airflow.address) and self.airflow.profile in (None, self.profile)

    def all_of(self, profile: str) -> Self:
        """With every store in the form of one profile."""
        return self.model_copy(update={"profile": profile, "stores": Forms()})
