"""What a server says of its work on standard error: its troubles as text, or everything as JSON Lines."""

import json
import logging
import sys
import threading
from datetime import UTC, datetime
from typing import Any

from vastream.core.harmless import plain

_OWN = ("vastream", "pipelines", "dashboards", "services")
# Whatever else a record has was given as `extra`.
_USUAL = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        """On one line, so that what a feed sent cannot pass for another entry."""
        return record.message.replace("\n", " ")

    def format(self, record: logging.LogRecord) -> str:
        return plain(super().format(record))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {
            "time": time.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        extras = {key: value for key, value in vars(record).items() if key not in _USUAL and key not in entry}
        return json.dumps(entry | extras, default=str)


class _StandardError(logging.StreamHandler):  # type: ignore[type-arg]
    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr
        super().emit(record)

    def flush(self) -> None:
        sys.stderr.flush()


_handler = _StandardError()


def start_logging() -> None:
    from vastream.core.config import deployment

    as_json = deployment().logs.format == "json"
    _handler.setFormatter(_Json() if as_json else _Text())
    _handler.setLevel(logging.INFO if as_json else logging.WARNING)
    logging.root.addHandler(_handler)
    if as_json:
        for name in _OWN:
            logging.getLogger(name).setLevel(logging.INFO)
        logging.captureWarnings(True)
        sys.excepthook = _crashed
        threading.excepthook = lambda it: _crashed(it.exc_type, it.exc_value, it.exc_traceback)


def structured() -> bool:
    """Whether standard error now takes nothing but JSON."""
    return isinstance(_handler.formatter, _Json)


def _crashed(*error: Any) -> None:
    if error[0] is not SystemExit:
        logging.getLogger("vastream").critical(
            "%s has crashed", threading.current_thread().name, exc_info=error
        )
