"""Where a path really leads, and through which symlinks."""

import os
from pathlib import Path
from typing import NamedTuple

_MAX_LINKS = 40


class Route(NamedTuple):
    end: Path
    links: dict[Path, Path]
    """Each symlink on the way, with its target."""

    def turns_in(self, folder: Path) -> bool:
        """Whether someone who can write in `folder` may have chosen where this leads."""
        return any(link.is_relative_to(folder) for link in self.links)


def real(path: Path) -> Path:
    """The path with no symlinks in it. Unlike `Path.resolve`, a loop is not an error."""
    return Path(os.path.realpath(path))


def route(path: Path) -> Route:
    links: dict[Path, Path] = {}
    here, ahead, followed = "", list(reversed(path.absolute().parts)), 0
    while ahead:
        # Strings, since this runs for some hundred names before every command.
        step = os.path.normpath(os.path.join(here, ahead.pop()))  # noqa: PTH118
        if followed < _MAX_LINKS and os.path.islink(step):  # noqa: PTH114
            links[Path(step)] = target = Path(step).readlink()
            ahead += reversed(target.parts)
            followed += 1
        else:
            here = step
    return Route(Path(here), links)
