"""A notice in the form of each kind of channel, and one try at sending it."""

import html
import json
import smtplib
from contextlib import closing, suppress
from datetime import datetime
from email.message import EmailMessage
from email.utils import format_datetime
from typing import Any, Literal

from vastream.core.config import dashboard_url, deployment
from vastream.core.deployment import Smtp
from vastream.core.errors import InputError
from vastream.core.wording import counted, stamp, when
from vastream.engines.cursor import Document
from vastream.sources import calling
from vastream.sources.files.block import printable
from vastream.tasks.alerts.channels import Channel
from vastream.tasks.alerts.episodes import Episode

State = Literal["firing", "resolved", "test"]
# People read so many episodes of a notice. A webhook gets all.
LISTED = 20
SECURED_PORT = 465


class Notice(Document):
    id: str
    state: State
    time: datetime
    rule: str = ""
    condition: str = ""
    episodes: tuple[Episode, ...] = ()

    @property
    def headline(self) -> str:
        if self.state == "test":
            return "A test from vastream"
        count = len(self.episodes)
        what = self.episodes[0].title if count == 1 else counted(count, "episode")
        return f"[{self.state.title()}] {self.rule}: {what}"


def send(channel: Channel, notice: Notice) -> str:
    """Raises VastreamError unless it was taken. Gives a remark if only some of its recipients were."""
    if channel.kind == "email":
        return _mail(channel, notice)
    body = (_for_slack if channel.kind == "slack" else _for_webhook)(notice, dashboard_url())
    headers = {"Content-Type": "application/json", "Idempotency-Key": notice.id}
    calling.post(channel.address, json.dumps(body).encode(), headers)
    return ""


def mail_server() -> Smtp:
    if not (server := deployment().smtp).address:
        raise InputError("no mail server is set. Set VASTREAM_SMTP_ADDRESS to its HOST:PORT.")
    return server


def _for_webhook(notice: Notice, site: str) -> dict[str, Any]:
    episodes = [
        each.model_dump(mode="json", include={"id", "stream", "subject", "title", "began", "ended"})
        | {"link": site + each.path, "resolved_by": each.resolved_by or None}
        for each in notice.episodes
    ]
    about = notice.model_dump(include={"id", "state", "rule", "condition"})
    return about | {"time": stamp(notice.time), "episodes": episodes}


def _for_slack(notice: Notice, site: str) -> dict[str, Any]:
    def plain(text: str) -> str:
        return html.escape(text, quote=False)

    links = [f"• <{plain(site + path)}|{plain(said)}>" for said, path in _entries(notice)]
    lines = filter(None, [plain(notice.headline), plain(notice.condition), *links])
    return {"text": "\n".join(lines), "unfurl_links": False}


def _entries(notice: Notice) -> list[tuple[str, str]]:
    found = [(f"{each.title} ({_timing(each)})", each.path) for each in notice.episodes[:LISTED]]
    more = len(notice.episodes) - LISTED
    last = f"{more:,} more on the Alerts page" if more > 0 else "The Alerts page"
    return [*found, (last, "/alerts" + f"?rule={notice.rule}&episodes=all" * bool(notice.rule))]


def _timing(episode: Episode) -> str:
    if episode.resolved_by:
        return f"resolved by {episode.resolved_by}"
    time = when((episode.ended or episode.began).replace(microsecond=0))
    return f"{'until' if episode.ended else 'since'} {time} UTC"


def _letter(channel: Channel, notice: Notice, sender: str) -> EmailMessage:
    letter, site = EmailMessage(), dashboard_url()
    # "=?" would begin an encoded word, which can hold a line break.
    letter["Subject"] = printable(notice.headline, 150).replace("=?", "= ?")
    letter["From"], letter["To"] = sender, channel.shown
    letter["Date"], letter["Auto-Submitted"] = format_datetime(notice.time), "auto-generated"
    letter["Message-ID"] = f"<{notice.id}@{sender.rpartition('@')[2]}>"
    entries = [f"{said}\n{site}{path}" for said, path in _entries(notice)]
    letter.set_content("\n\n".join([notice.condition or notice.headline, *entries]), cte="quoted-printable")
    return letter


def _mail(channel: Channel, notice: Notice) -> str:
    server = mail_server()
    (host, port), context = server.endpoints()[0], server.context()
    options: dict[str, Any] = {
        "local_hostname": server.sender.rpartition("@")[2],
        "timeout": calling.SILENCE_SECONDS,
    }
    try:
        client = (
            smtplib.SMTP_SSL(host, port, context=context, **options)
            if context and port == SECURED_PORT
            else smtplib.SMTP(host, port, **options)
        )
        with closing(client):
            if context and port != SECURED_PORT:
                client.starttls(context=context)
            if server.secret:
                client.login(server.user, server.secret)
            refused = client.send_message(
                _letter(channel, notice, server.sender), to_addrs=channel.recipients
            )
            # It is delivered, however the farewell goes.
            with suppress(OSError):
                client.quit()
    except smtplib.SMTPAuthenticationError:
        raise server.refusal() from None
    except smtplib.SMTPRecipientsRefused:
        raise server.failure("it refuses every recipient") from None
    except smtplib.SMTPResponseException as error:
        said = error.smtp_error.decode(errors="replace") if isinstance(error.smtp_error, bytes) else ""
        raise server.failure(f"{error.smtp_code} {said or str(error.smtp_error)}") from None
    except (OSError, UnicodeError) as error:
        raise server.failure(error) from None
    return f"The mail server refused {', '.join(refused)}." if refused else ""
