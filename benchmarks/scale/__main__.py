"""Times every feature on a small store and a big one, and scenes and mixes at two sizes."""

import re
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.scale import features, mixes, scenes, stores
from benchmarks.scale.interfaces import Interfaces
from benchmarks.scale.loopback import Loopback, listening
from tests.scripted_model import ScriptedModel

MOST_SAMPLES = 25
LEAST_SAMPLES = 3
SLOW_MS = 2000
LONG_MS = 10_000
SECONDS = 0.2
FLAT = {"start-up": 3, "lateness": 10, "add": 2, "list": 2}
"""What must not grow with the store, and for how many seconds it is sampled."""
FLAT_RATIO = 1.5
SAME_MEMORY = 1.1
PAGE_MS = 100
LINEAR_RATIO = 12
"""What counts as about ten times."""


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    option = parser.add_argument
    option(
        "--only",
        default="",
        metavar="REGEX",
        help='rows such as "^list, page", "scene: dream" or "mix:"',
    )
    option("--jobs", type=int, default=1_000_000, help="in the big store (default: %(default)s)")
    option("--size", type=int, default=10_000, help="of the larger mixes (default: %(default)s)")
    option("--processor", action="store_true", help="count processor time, except in mixes")
    option(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir(), "wakeful-scale"),
        help="where the stores are kept, 1 GB for a million jobs (default: %(default)s)",
    )
    args = parser.parse_args()
    if args.jobs < stores.SAMPLE or args.jobs % stores.SAMPLE or args.size < 300:
        parser.error(f"--jobs must be a multiple of {stores.SAMPLE}, and --size at least 300.")
    args.cache = args.cache.resolve()
    args.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    with listening() as loopback, tempfile.TemporaryDirectory(dir=args.cache) as scratch:
        _features(args, Path(scratch), loopback)
        _scenes(args, Path(scratch), loopback)
        _mixes(args, Path(scratch), loopback)
    _progress("")


def _features(args: Namespace, scratch: Path, loopback: Loopback) -> None:
    probes = [p for p in features.probes() if re.search(args.only, f"{p.feature}, {p.interface}")]
    if not probes:
        return
    _progress(f"filling a store with {args.jobs:,} jobs")
    small, big = (
        Interfaces(
            stores.filled_home(scratch / name, jobs, args.cache, loopback),
            stores.workdir(args.cache),
            processor=args.processor,
        )
        for name, jobs in (("small", stores.SAMPLE), ("big", args.jobs))
    )
    _head("Feature", "Interface", f"{stores.SAMPLE} jobs", f"{args.jobs:,} jobs", "Ratio", "Target")
    with small, big:
        for number, probe in enumerate(probes, 1):
            _progress(f"{number} of {len(probes)}: {probe.feature}, {probe.interface}")
            if probe.feature != "start-up":
                for at in (small, big):
                    at.http("GET /healthz")
            few, many = _medians(probe, small, big)
            costs = (f"{_figure(cost)} {probe.unit}" for cost in (few, many))
            _row(*probe[:2], *costs, f"{many / few:,.1f}", _target(probe, few, many))
    print()


def _scenes(args: Namespace, scratch: Path, loopback: Loopback) -> None:
    """A row has all of a feature's interfaces."""
    heads: tuple[str, ...] = "Feature", "Usual size", "Interfaces", "Usual, ms", "Ten times, ms"
    for number, scene in enumerate(scenes.scenes()):
        rows: dict[str, list[features.Probe]] = {}
        for probe in scene.probes:
            if re.search(args.only, f"scene: {probe.feature}, {probe.interface}"):
                rows.setdefault(probe.feature, []).append(probe)
        if not rows:
            continue
        if heads:
            _head(*heads)
            heads = ()
        with ExitStack() as stack:
            model, homes = stack.enter_context(ScriptedModel(scenes.script)), []
            for times in (1, 10):
                _progress(f"preparing {times * scene.usual:,} {scene.what}")
                place = scratch / f"scene-{number}-{times}"
                home = stores.filled_home(
                    place / "home", times * stores.SAMPLE, args.cache, loopback
                )
                model.configure(home)
                at = Interfaces(home, stores.workdir(place), times * scene.usual, args.processor)
                homes.append(stack.enter_context(at))
                if scene.serving:
                    at.http("GET /healthz")
                scene.fill(at)
            for name, probes in rows.items():
                _progress(name)
                costs = zip(*(_medians(probe, *homes) for probe in probes), strict=True)
                interfaces = " / ".join(probe.interface for probe in probes)
                figures = (" / ".join(map(_figure, each)) for each in costs)
                _row(name, f"{scene.usual} {scene.what}", interfaces, *figures)
    if not heads:
        print()


def _figure(cost: float) -> str:
    return f"{cost:,.{2 if cost < 1 else 1 if cost < 10 else 0}f}"


def _medians(probe: features.Probe, small: Interfaces, big: Interfaces) -> tuple[float, float]:
    """The stores take turns, so that noise falls on both. Slow work is sampled less."""
    few, many = list[float](), list[float]()
    enough = time.monotonic() + FLAT.get(probe.feature, SECONDS)
    while len(few) < MOST_SAMPLES:
        few.append(probe.measure(small))
        many.append(probe.measure(big))
        plainly_slow = many[-1] > min(LONG_MS, max(SLOW_MS, 10 * few[-1]))
        if plainly_slow or (len(few) >= LEAST_SAMPLES and time.monotonic() > enough):
            break
    return median(few), median(many)


def _target(probe: features.Probe, few: float, many: float) -> str:
    targets = {}
    if probe.feature in FLAT:
        targets[f"{FLAT_RATIO}×"] = many <= FLAT_RATIO * few
    if probe.feature == "memory":
        targets[f"{SAME_MEMORY}×"] = many <= SAME_MEMORY * few
    if probe.interface == "page":
        targets[f"{PAGE_MS} ms"] = many < PAGE_MS
    return ", ".join(_verdict(*target) for target in targets.items())


def _mixes(args: Namespace, scratch: Path, loopback: Loopback) -> None:
    chosen = [name for name in mixes.MIXES if re.search(args.only, f"mix: {name}")]
    sizes = args.size // 10, args.size
    if chosen:
        _head("Mix", *(f"{size:,}" for size in sizes), "Ratio", "Target")
    for number, name in enumerate(chosen, 1):
        seconds = []
        for size in sizes:
            _progress(f"{number} of {len(chosen)}: {name}, {size:,}")
            home = stores.new_home(scratch / f"{number}-{size}", loopback)
            mixes.MIXES[name](trial := mixes.Trial(home, size, loopback))
            seconds.append(trial.seconds)
        ratio = seconds[1] / seconds[0]
        verdict = _verdict(f"{LINEAR_RATIO}×", ratio <= LINEAR_RATIO)
        _row(name, *(f"{each:.2f} s" for each in seconds), f"{ratio:.1f}", verdict)


def _verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"


def _head(*heads: str) -> None:
    _row(*heads)
    _row(*("---" for _ in heads))


def _row(*cells: str) -> None:
    _progress("")
    print(f"| {' | '.join(cells)} |", flush=True)


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
