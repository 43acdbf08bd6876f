"""Every other test of the lab logs in over TLS. These show that it has to."""

import pytest

from tests.lab.runs import assert_discreet, vastream
from tests.lab.servers import PASSWORD
from vastream.core.config import deployment
from vastream.core.deployment import SERVERS
from vastream.core.errors import VastreamError
from vastream.stores.catalog import server_form

pytestmark = pytest.mark.lab


@pytest.fixture(params=SERVERS.values())
def server(request, lab):
    return request.param


def check(server):
    return server_form(server).check(deployment())


def test_wrong_password_is_refused_by_name_and_not_shown(server, monkeypatch):
    assert check(server).lower().startswith(server)
    monkeypatch.setenv(f"VASTREAM_{server.upper()}_PASSWORD", f"{PASSWORD}!")
    with pytest.raises(
        VastreamError, match=f"refuses the login.*VASTREAM_{server.upper()}_PASSWORD"
    ) as refusal:
        check(server)
    assert_discreet(str(refusal.value))


@pytest.mark.parametrize("variable", ["PASSWORD", "TLS", "CA_FILE"])
def test_nobody_gets_in_without_a_password_or_a_trusted_certificate(server, monkeypatch, variable):
    monkeypatch.delenv(f"VASTREAM_{server.upper()}_{variable}")
    with pytest.raises(VastreamError, match=f"(?i)^{server} at"):
        check(server)


def test_default_user_of_cassandra_is_shut_out(lab, monkeypatch):
    for variable in ("USER", "PASSWORD"):
        monkeypatch.setenv(f"VASTREAM_CASSANDRA_{variable}", "cassandra")
    with pytest.raises(VastreamError, match="refuses the login"):
        check("cassandra")


def test_doctor_names_the_server_that_refuses(lab, monkeypatch):
    monkeypatch.setenv("VASTREAM_REDIS_PASSWORD", "wrong")
    assert vastream("doctor", code=1).stderr == "To mend: redis.\n"


def test_no_password_is_in_a_log_or_on_a_servers_command_line(lab):
    for log in lab.home.glob("lab/*/log*.txt"):
        assert PASSWORD.split()[0] not in log.read_text(errors="replace"), log
        assert PASSWORD.split()[0] not in " ".join(lab.process(log.parent.name).cmdline())
