"""Holds one driver, and calls its methods for the benchmark: a line of JSON each way."""

import importlib
import json
import os
import sys

from benchmarks.peers.drivers import Setup


def main(name: str, setup: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a peer prints goes to the log.
    module = importlib.import_module(f"benchmarks.peers.drivers.{name}")
    driver = module.Driver(Setup(**json.loads(setup)))
    print("null", file=replies, flush=True)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(driver, method)(*arguments)), file=replies, flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)  # A peer's threads would keep the process alive.
