"""A view, put as a profile for Seatbelt, the sandbox of macOS.

The last rule that matches decides, so the layers go from the shallowest to the deepest. Paths are
passed as parameters, and never become part of the profile's text.
"""

from pathlib import Path

from wakeful.shell.covers import scrubbed_settings
from wakeful.shell.launch import Confinement, Launch, scratch_folder
from wakeful.shell.view import VISIBLE, Access, View

PROGRAM = "/usr/bin/sandbox-exec"

# Not all of /System: its Volumes/Data is another way to every user's files.
# Of sysctl, not `kern.proc`, which tells the arguments and variables of other processes.
_BASE = """
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(deny process-info*)
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax") (sysctl-name "kern.hostname") (sysctl-name "kern.maxfilesperproc")
  (sysctl-name "kern.secure_kernel") (sysctl-name "kern.usrstack64") (sysctl-name "kern.version")
  (sysctl-name "sysctl.proc_cputype") (sysctl-name "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-map-executable)
(allow file-read*
  (subpath "/System/Library") (subpath "/System/Cryptexes")
  (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/Library/Apple")
  (subpath "/Library/Developer/CommandLineTools") (subpath "/Applications/Xcode.app")
  (subpath "/Library/Frameworks") (subpath "/Library/Java")
  (subpath "/private/var/db/dyld") (subpath "/private/var/db/timezone")
  (subpath "/private/var/select") (literal "/"))
"""

_LAST = """
(allow file-read-metadata)
(allow file-read* (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""

_NET = """
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow sysctl-read (sysctl-name-prefix "net.routetable."))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd") (global-name "com.apple.trustd.agent"))
"""

_READ, _LIST = "(allow file-read* (subpath {}))", "(allow file-read* (literal {}))"
_WRITE = "(allow file-read* file-write* (subpath {}))"
_HIDE = "(deny file-read* file-write* (subpath {}))"


def wrap(launch: Launch, to: Confinement) -> Launch:
    scratch, variables = scratch_folder(to.view, to.held)
    rules = [*_rules(to.view), (scratch, _WRITE)]
    lines = [rule.format(f'(param "P{index}")') for index, (_, rule) in enumerate(rules)]
    profile = "\n".join([_BASE, *lines, _LAST, _NET if to.net else ""])
    paths = [f"-DP{index}={path}" for index, (path, _) in enumerate(rules)]
    argv = [PROGRAM, "-p", profile, *paths, "--", *launch.argv]
    return Launch(argv, launch.env | variables, leaves_group=True)


def _rules(view: View) -> list[tuple[Path, str]]:
    kinds = {Access.READ: _READ, Access.WRITE: _WRITE}
    layers = sorted((path, kinds.get(access, _HIDE)) for path, access in view.layers.items())
    # Git lists the folders from a checkout down to the workdir.
    ways = (
        path for top in view.sealed for path in view.workdir.parents if path.is_relative_to(top)
    )
    listed = [(path, _LIST) for path in ways if view.access(path) not in (*VISIBLE, Access.HIDDEN)]
    hidden = sorted({*view.secrets, *view.closed, *scrubbed_settings(view)})
    return [*layers, *listed, *((path, _HIDE) for path in hidden)]
