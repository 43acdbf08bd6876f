"""The tasks that write a report: one for each section, and the last, which makes it whole."""

from collections.abc import Iterable, Mapping
from functools import partial

from vastream.core.config import dashboard_url
from vastream.core.wording import between
from vastream.core.workflow import Outcome, Task
from vastream.engines.stream import now
from vastream.reports.page import Html, heading, section
from vastream.tasks.reports import HEAD, put_part, report_address
from vastream.tasks.workflows.playbook import Context, Section

DASHBOARD, REPORT = "Dashboard", "Report"


def section_tasks(sections: Iterable[Section], after: str, *, heavy: bool = False) -> list[Task]:
    return [
        Task(each.name, each.title, _about(each), (after,), heavy=heavy, work=partial(_write, each))
        for each in sections
    ]


def about(work: object) -> str:
    """A task is described by its function's first line."""
    return (work.__doc__ or "").strip().partition("\n")[0]


def put_section(context: Context, title: str, parts: Iterable[str]) -> None:
    order = [each.name for each in context.workflow.tasks].index(context.call.task)
    put_part(context.stream, context.key, context.call.task, order, title, section(title, parts))


def finish_report(context: Context, address: str, facts: Mapping[str, object]) -> dict[str, str]:
    """Gives the run's links."""
    stream = context.stream
    title = f"{context.workflow.title}: {stream.name}"
    known = {
        "Data": "Simulated" if stream.simulated else "",
        "Range": between(context.start, context.end),
        "Live version": context.version,
        **facts,
        "Run": context.call.run + (f", started by {context.call.by}" if context.call.by else ""),
        "Written": f"{now():%Y-%m-%d %H:%M} UTC",
    }
    link = {"Open in the dashboard": dashboard_url() + address}
    put_part(stream, context.key, HEAD, -1, title, heading(title, known, link))
    return {DASHBOARD: address, REPORT: report_address(stream, context.key)}


def _about(section: Section) -> str:
    return about(section.write) or "Writes a section of the report."


def _write(section: Section, context: Context) -> Outcome:
    parts = list(section.write(context))
    put_section(context, section.title, parts)
    return Outcome(next((each for each in parts if not isinstance(each, Html)), "Written."))
