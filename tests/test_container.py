"""The image's own commands, run outside a container."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

DOCKERFILE = (Path(__file__).parent.parent / "Dockerfile").read_text()


def test_health_check_passes_only_while_the_images_command_runs(home):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    text = DOCKERFILE.replace("8765", port).replace("0.0.0.0", "127.0.0.1")
    check, serve = map(json.loads, re.findall(r"CMD (\[.*\])", text))
    command = [sys.executable, "-m", "wakeful", *serve]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as node:
        try:
            assert any("serving" in line for line in node.stderr)
            assert subprocess.run(check).returncode == 0
        finally:
            node.terminate()
    assert node.returncode == 0
    assert subprocess.run(check).returncode != 0
