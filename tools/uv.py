"""Runs uv with the arguments given. Where uv is not installed, it is first put into `.uv/`."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent


def find_uv():
    folder = PROJECT / ".uv"
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    if found := shutil.which("uv") or shutil.which("uv", path=programs):
        return found
    print("Installing uv into", folder, file=sys.stderr)
    venv.create(folder, with_pip=True)
    subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", "uv"], check=True)
    return shutil.which("uv", path=programs)


if __name__ == "__main__":
    # So that it runs this project from whichever folder the agent should work in.
    os.environ.setdefault("UV_PROJECT", str(PROJECT))
    command = [find_uv(), *sys.argv[1:]]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
