"""Which hosts `fetch` reaches under each grant. Every server here is on loopback."""

import pytest

from tests.channel_servers import Webhook
from tests.scripted_model import call
from wakeful.shell import requests


@pytest.fixture
def site():
    with Webhook() as server:
        server.answer(body="the page")
        yield server


@pytest.mark.parametrize(
    ("allow", "public", "reached"),
    [
        ([], True, False),
        (["net"], True, True),
        (["net"], False, False),
        (["host"], False, False),
        (["net:127.0.0.1"], False, True),
        (["net:127.0.0.1:{port}"], False, True),
        (["net:127.0.0.1:1"], False, False),
        (["net:localhost"], True, False),
    ],
)
def test_private_address_is_reached_only_by_name(
    fire, wake, site, monkeypatch, allow, public, reached
):
    if public:
        monkeypatch.setattr(requests, "is_private", lambda address: False)
    fire(call("fetch", url=site.url), "ok", allow=[each.format(port=site.port) for each in allow])
    assert bool(site.requests) == reached
    alerts = [message.text for message in wake.inbox() if message.kind == "alert"]
    assert ["--allow net:127.0.0.1" in alert for alert in alerts] == [True] * (not reached)


def test_redirect_is_held_to_the_grant_too(fire, model, site):
    with Webhook() as other:
        site.answer(302, headers={"Location": other.url})
        fire(call("fetch", url=site.url), "ok", allow=f"net:127.0.0.1:{site.port}")
    assert (len(site.requests), other.requests) == (1, [])
    assert "needs the grant `net:127.0.0.1`" in model.requests[1].last


@pytest.mark.usefixtures("sandbox")
def test_grant_of_a_host_gives_the_shell_no_network(fire, site):
    fire(call("bash", command=f"curl -sS {site.url}"), "ok", allow="net:127.0.0.1")
    assert site.requests == []


def test_model_reads_on_from_where_the_text_was_cut(fire, model, site):
    site.answer(body="a " * 8000 + "the end")
    calls = call("fetch", url=site.url), call("fetch", url=site.url, start=16_000)
    fire(*calls, "ok", allow="net:127.0.0.1")
    assert "start=16000" in model.requests[1].last
    assert "\nthe end\n" in model.requests[2].last


def test_person_is_asked_once_for_the_host_alone(chat, model, site):
    chat.choices = ["once"]
    chat.say("Read it", call("fetch", url=site.url), "Done.")
    assert chat.asked == [("May the agent fetch pages from 127.0.0.1 (net)?", site.url)]
    assert "the page" in model.requests[1].last


@pytest.mark.parametrize(
    ("address", "private"),
    [
        *[(address, True) for address in ("127.0.0.1", "::1", "::ffff:10.0.0.1", "0.0.0.0")],
        *[(address, True) for address in ("192.168.1.1", "100.64.0.1", "fd12::1")],
        *[(address, False) for address in ("93.184.216.34", "198.18.0.7")],
    ],
)
def test_which_addresses_count_as_private(address, private):
    assert requests.is_private(address) == private
