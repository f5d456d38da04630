"""`wakeful serve --web`, as real processes."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx2
import pytest

from wakeful.cli import main
from wakeful.cli.commands import service
from wakeful.service import Systemd
from wakeful.web.access import load_token


@pytest.fixture
def serve(workdir):
    with ExitStack() as started:

        def start(*options):
            command = [sys.executable, "-m", "wakeful", "serve", *options]
            pipes = {"stdin": subprocess.DEVNULL, "stdout": -1, "stderr": -1}
            process = started.enter_context(subprocess.Popen(command, text=True, **pipes))
            started.callback(process.kill)
            return process

        yield start


def follow_link(process):
    url, token = re.fullmatch(r"Open (\S+)/\?token=(\S+)\n", process.stdout.readline()).groups()
    return httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60)


def web_pids(wake):
    return [node.pid for node in wake.store.nodes.alive().values() if node.role == "once"]


def test_serve_prints_a_link_fires_webhooks_and_logs_no_secret(serve, home, capsys):
    process = serve("--web", "0")
    with follow_link(process) as client:
        assert client.base_url.host == "127.0.0.1"
        body = {"when": "webhook", "run": "cat", "name": "echo"}
        old = client.post("/api/jobs", json=body).json()["webhook"]
        main(["show", "echo", "--rotate", "--json"])
        url = json.loads(capsys.readouterr().out)["webhook"]
        assert url != old and url.startswith(f"{client.base_url}/hooks/")
        assert client.post(url, content="你好").status_code == 202
        assert client.get("/api/jobs/echo/wait").json()["result"] == "你好"
    process.terminate()
    _, log = process.communicate()
    assert process.returncode == 0 and "error" not in log and "Traceback" not in log
    assert load_token(home) not in log and url.rpartition("/")[2] not in log


def test_web_server_comes_back_after_a_crash_and_dies_with_serve(serve, open_wakeful, eventually):
    process, wake = serve("--web", "0"), open_wakeful()
    with follow_link(process) as client:
        (first,) = eventually(lambda: web_pids(wake))
        assert first != process.pid
        os.kill(first, signal.SIGKILL)
        eventually(lambda: set(web_pids(wake)) - {first})
        (alert,) = client.get("/api/inbox").json()
        assert alert["text"].startswith("The web server ended with status -9")

        process.kill()
        process.communicate(timeout=30)  # The child holds the same standard error.
        assert web_pids(wake) == []
        with pytest.raises(httpx2.TransportError):
            client.get("/healthz")


def test_port_in_use_is_a_clear_error(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        process = serve("--web", str(port))
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (2, "")
    assert err.startswith(f"Cannot listen on port {port} of 127.0.0.1: Address already in use.")


def test_service_is_given_the_address_and_told_to_keep_the_link_out_of_its_log(
    home, monkeypatch, capsys
):
    unit = Systemd(home)
    unit.file, unit.install = home.path / "unit", list
    monkeypatch.setattr(service, "system_service", lambda home: unit)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for refused in (["--web", port], ["--web", "0"], ["--web", "70000"], ["--host", "::1"]):
            assert main(["service", "install", *refused]) == 2
    assert main(["service", "install", "--web", port]) == 0
    assert unit.command[-6:] == ["serve", "--web", port, "--host", "127.0.0.1", "--no-link"]
    assert f"Open http://127.0.0.1:{port}/?token={load_token(home)}" in capsys.readouterr().out
