"""The figures in Prometheus's text format. What cannot be told has no sample."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from vastream.engines.cursor import Cursor
from vastream.tasks.feeds.listing import Standing
from vastream.tasks.system.figures import Figures
from vastream.tasks.system.flows import Flow

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_FEED_STATES = ("live", "starting", "waiting", "failing", "stopped")

Value = float | datetime | None


def exposition(figures: Figures) -> bytes:
    (registry := CollectorRegistry()).register(_Collector(figures))
    return generate_latest(registry)


@dataclass(frozen=True, eq=False)
class _Collector(Collector):
    figures: Figures

    def collect(self) -> Iterator[Metric]:
        yield from _streams(self.figures.flows)
        yield from _feeds(self.figures.feeds)
        yield from _rest(self.figures)


def _family(
    name: str, about: str, labels: Sequence[str], rows: Iterable[tuple[Sequence[str], Value]]
) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(name if name.startswith("process_") else f"vastream_{name}", about, labels=labels)
    for values, value in rows:
        if value is not None:
            family.add_metric(values, value.timestamp() if isinstance(value, datetime) else float(value))
    return family


def _streams(flows: Sequence[Flow]) -> Iterator[Metric]:
    def each(name: str, about: str, value: Callable[[Flow], Value]) -> Metric:
        return _family(f"stream_{name}", about, ["stream"], (([it.name], value(it)) for it in flows))

    def counted(name: str, about: str, value: Callable[[Cursor], Value]) -> Metric:
        return each(name, about, lambda it: value(it.cursor) if it.cursor else None)

    kinds = (([it.name, it.pipeline, str(it.simulated).lower()], 1) for it in flows if it.pipeline)
    yield _family("stream_info", "What a stream is.", ["stream", "pipeline", "simulated"], kinds)
    yield each("failing", "1 if it is stuck, or any of it cannot be read.", lambda it: bool(it.error))
    yield each("worker_up", "1 if a worker has it.", lambda it: it.worker_alive)
    yield counted(
        "records_total", "Records taken in, with those erased since.", lambda it: it.records + it.erased
    )
    yield counted("erased_records_total", "Posts erased at their authors' wish.", lambda it: it.erased)
    yield counted("late_records_total", "Records that came after their window.", lambda it: it.late)
    yield counted("rejected_records_total", "Records set aside.", lambda it: it.rejected)
    yield counted("last_arrival_timestamp_seconds", "When it last took anything in.", lambda it: it.active)
    yield each("records_per_second", "Over the last minute.", lambda it: it.pace.rate if it.pace else None)
    yield each("lag_seconds", "From its newest record to now, while real ones come.", lambda it: it.lag)
    yield each("waiting_entries", "Batches in the embedded log, or messages in Kafka.", lambda it: it.waiting)
    stages = (
        ([it.name, stage], took) for it in flows if it.pace for stage, took in it.pace.window_seconds.items()
    )
    yield _family("stream_window_seconds", "A window's mean over the last hour.", ["stream", "stage"], stages)


def _feeds(feeds: Sequence[Standing]) -> Iterator[Metric]:
    def each(name: str, about: str, field: str) -> Metric:
        # A feed whose progress cannot be read has none that belongs to it.
        rows = (([it.subscription.name], getattr(it.progress, field)) for it in feeds if it.progress.added)
        return _family(f"feed_{name}", about, ["feed"], rows)

    kinds = (([it.subscription.name, it.subscription.kind, it.subscription.stream], 1) for it in feeds)
    yield _family("feed_info", "What a feed is.", ["feed", "kind", "stream"], kinds)
    states = (([it.subscription.name, state], it.state == state) for it in feeds for state in _FEED_STATES)
    yield _family("feed_state", "1 for the state that it is in.", ["feed", "state"], states)
    yield each("records_total", "New records that it brought.", "records")
    yield each("rejected_records_total", "Records of it that were set aside.", "rejected")
    yield each("consecutive_failures", "Failed tries since it last worked.", "failures")
    yield each("last_record_timestamp_seconds", "When it last brought a new record.", "received")


def _rest(figures: Figures) -> Iterator[Metric]:
    runs = (([state], count) for state, count in (figures.runs or {}).items())
    yield _family("workflow_runs", "Runs that have not ended.", ["state"], runs)
    sizes = (([each.store, each.name], each.bytes) for each in figures.sizes)
    yield _family("store_size_bytes", "On this machine's disk.", ["store", "name"], sizes)
    servers = (([each.check], each.state == "ok") for each in figures.servers)
    yield _family("server_up", "1 if it answers and admits the login.", ["server"], servers)
    parts = (([part], not problem) for part, problem in figures.problems.items())
    yield _family("figures_up", "1 if that part of these figures could be read.", ["part"], parts)
    alerts, machine = figures.alerts, figures.machine
    for name, about, source, field in (
        ("figures_timestamp_seconds", "When these figures were gathered.", figures, "time"),
        ("alert_open_episodes", "Episodes that have not resolved.", alerts, "open"),
        ("alert_undelivered_notices", "Notices that are still being tried.", alerts, "undelivered"),
        ("disk_free_bytes", "On the disk of VASTREAM_HOME.", machine, "disk_free"),
        ("disk_size_bytes", "Of the disk of VASTREAM_HOME.", machine, "disk_total"),
        ("process_resident_memory_bytes", "Resident memory.", machine, "memory"),
        ("process_threads", "Threads.", machine, "threads"),
        ("process_open_fds", "Open files and sockets.", machine, "files"),
        ("process_cpu_seconds_total", "User and system time.", machine, "cpu_seconds"),
        ("process_start_time_seconds", "When it started.", machine, "started"),
    ):
        yield _family(name, about, [], [([], getattr(source, field) if source else None)])
