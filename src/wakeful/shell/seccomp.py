"""System call filters, for what namespaces or Landlock leave open.

Kernel keyrings hold the user's secrets. VSOCK leads to the machine that hosts this one. Abstract
Unix sockets, such as the X server's, come with the host's network. io_uring would bypass the rest.
And from a user namespace of its own, a command could remove what is only mounted over here.
"""

import errno
import os
import platform
import struct
from collections.abc import Iterable
from functools import cache

_PROCESSORS = {"x86_64": (0xC000003E, 1), "aarch64": (0xC00000B7, 2)}
"""The kernel's code for each, and its column below."""

_NUMBERS = """
    socket 41 198, socketpair 53 199, clone 56 220, unshare 272 97, clone3 435 435,
    add_key 248 217, request_key 249 218, keyctl 250 219, io_uring_setup 425 425, seccomp 317 277,
    open 2 -, openat 257 56, openat2 437 437, truncate 76 45, ioctl 16 29, fcntl 72 25,
    chmod 90 -, fchmod 91 52, fchmodat 268 53, chown 92 -, fchown 93 55, lchown 94 -,
    fchownat 260 54, utimensat 280 88, utime 132 -, utimes 235 -, futimesat 261 -,
    setxattr 188 5, lsetxattr 189 6, fsetxattr 190 7,
    removexattr 197 14, lremovexattr 198 15, fremovexattr 199 16,
    inotify_init 253 -, inotify_init1 294 26, fanotify_init 300 262,
    kill 62 129, tkill 200 130, tgkill 234 131, rt_sigqueueinfo 129 138, rt_tgsigqueueinfo 297 240,
    pidfd_send_signal 424 424, prlimit64 302 261, setpriority 141 140, ioprio_set 251 30,
    sched_setparam 142 118, sched_setscheduler 144 119, sched_setaffinity 203 122,
    sched_setattr 314 274, shmget 29 194, shmat 30 196, shmctl 31 195, semget 64 190, semop 65 193,
    semctl 66 191, semtimedop 220 192, msgget 68 186, msgsnd 69 189, msgrcv 70 188, msgctl 71 187,
    mq_open 240 180, mq_unlink 241 181
"""
_FIRST_UNREVIEWED = 451
"""Later calls include new ways to change a file's mode and attributes."""
_X32_CALLS = 0x40000000

_CLONE_NEWUSER, _NEW_LISTENER = 0x10000000, 8
_AF_UNIX, _AF_INET, _AF_INET6, _AF_NETLINK, _AF_VSOCK = 1, 2, 10, 16, 40
_SOCK_STREAM, _SOCK_SEQPACKET, _SOCK_TYPE_MASK = 1, 5, 0xF
_O_ACCMODE, _O_TRUNC, _O_PATH = 3, 0o1000, 0o10000000
_F_SETOWN, _F_SETOWN_EX = 8, 15
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
_OF_TERMINALS, _OF_INTERFACES = 0x5400, (0x8910, 0x8920, 0x8930)

# Classic BPF, and the offsets in the kernel's `struct seccomp_data`.
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_SET, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_DENY, _UNKNOWN = _FAIL | errno.EPERM, _FAIL | errno.ENOSYS

Steps = list[bytes]


@cache
def call_numbers() -> dict[str, int]:
    """Empty on a processor whose numbers are not listed."""
    if (processor := _PROCESSORS.get(platform.machine())) is None:
        return {}
    rows, column = map(str.split, _NUMBERS.split(",")), processor[1]
    return {row[0]: int(row[column]) for row in rows if row[column] != "-"}


def call_filter(*, unix_sockets: bool) -> bytes | None:
    """For bubblewrap. None on a processor whose numbers are not listed."""
    if not call_numbers():
        return None
    families = (_AF_VSOCK,) if unix_sockets else (_AF_VSOCK, _AF_UNIX)
    rules = {"socket": [_argument(0), *_answer(_DENY, families), _return(_ALLOW)]}
    return _compiled(rules if unix_sockets else rules | _connected_pairs(), _X32_CALLS, _DENY)


def landlock_filter(*, net: bool, holds_signals: bool, holds_truncation: bool) -> bytes:
    """The command shares the host's namespaces. What depends on a target is asked of its parent."""
    families = (_AF_INET, _AF_INET6, _AF_NETLINK)
    no_route = _FAIL | errno.ENETUNREACH
    rules = {
        "socket": [_argument(0), *_answer(_ALLOW if net else no_route, families), _return(_DENY)],
        **_connected_pairs(),
        "open": _opening(1),
        "openat": _opening(2),
        "chmod fchmod fchmodat chown fchown lchown fchownat utimensat": [_return(_ASK)],
        "utime utimes futimesat": [_return(_DENY)],
        "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr": [
            _return(_FAIL | errno.ENOTSUP)
        ],
        # The first hides its flags. The others tell the names of files in any folder.
        "openat2 inotify_init inotify_init1 fanotify_init": [_return(_UNKNOWN)],
        # File systems have their own requests, which change a file that is only open for reading.
        "ioctl": [
            *(_argument(1), *_answer(_DENY, (_TIOCSTI, _TIOCLINUX))),
            *(_step(_AND, 0xFFFFFFF0), *_answer(_ALLOW, _OF_INTERFACES)),
            *(_step(_AND, 0xFF00), *_answer(_ALLOW, (_OF_TERMINALS,))),
            _return(_FAIL | errno.ENOTTY),
        ],
        "setpriority ioprio_set": [_return(_ASK)],
        "prlimit64 sched_setparam sched_setscheduler sched_setaffinity sched_setattr": [
            *(_argument(0), *_answer(_ALLOW, (0,)), _return(_ASK))
        ],
        "shmget shmat shmctl semget semop semctl semtimedop": [_return(_DENY)],
        "msgget msgsnd msgrcv msgctl mq_open mq_unlink": [_return(_DENY)],
        "seccomp": _unless_set(1, _NEW_LISTENER),  # or it could answer for itself
    }
    if not holds_signals:
        rules |= {
            "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo": [_return(_ASK)],
            "pidfd_send_signal": [_return(_UNKNOWN)],
            "fcntl": [_argument(1), *_answer(_DENY, (_F_SETOWN, _F_SETOWN_EX)), _return(_ALLOW)],
        }
    if not holds_truncation:
        rules["truncate"] = [_return(_DENY)]
    return _compiled(rules, _FIRST_UNREVIEWED, _UNKNOWN)


def _opening(flags: int) -> Steps:
    """Landlock does not check a file that is opened for nothing, nor always one that is emptied."""
    return [
        _argument(flags),
        _step(_AND, _O_ACCMODE | _O_TRUNC | _O_PATH),
        *_answer(_ASK, (os.O_RDONLY,)),
        *_answer(_DENY, (_O_TRUNC, _O_ACCMODE, _O_ACCMODE | _O_TRUNC)),
        _return(_ALLOW),
    ]


def _connected_pairs() -> dict[str, Steps]:
    """A connected pair reaches nobody else, but one end of a datagram pair can send anywhere."""
    connected = _answer(_ALLOW, (_SOCK_STREAM, _SOCK_SEQPACKET))
    return {"socketpair": [_argument(1), _step(_AND, _SOCK_TYPE_MASK), *connected, _return(_DENY)]}


def _compiled(rules: dict[str, Steps], first_refused: int, refusal: int) -> bytes:
    always = {
        "add_key request_key keyctl io_uring_setup": [_return(_DENY)],
        "clone3": [_return(_UNKNOWN)],  # its flags cannot be read, and libc falls back on clone
        "clone unshare": _unless_set(0, _CLONE_NEWUSER),
    }
    program = [
        _step(_LOAD, _ARCHITECTURE),
        _step(_IF_EQUAL, _PROCESSORS[platform.machine()][0], skip_if_true=1),
        _return(_DENY),
        _step(_LOAD, _NUMBER),
        *_when(first_refused, [_return(refusal)], test=_IF_AT_LEAST),
    ]
    numbers = call_numbers()
    for names, steps in (always | rules).items():
        for name in filter(numbers.__contains__, names.split()):
            program += _when(numbers[name], steps)
    return b"".join([*program, _return(_ALLOW)])


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def _argument(index: int) -> bytes:
    return _step(_LOAD, _ARGUMENTS + 8 * index)


def _return(verdict: int) -> bytes:
    return _step(_RETURN, verdict)


def _when(value: int, then: Steps, test: int = _IF_EQUAL) -> Steps:
    return [_step(test, value, skip_if_false=len(then)), *then]


def _answer(verdict: int, values: Iterable[int]) -> Steps:
    return [step for value in values for step in _when(value, [_return(verdict)])]


def _unless_set(index: int, flag: int) -> Steps:
    return [_argument(index), *_when(flag, [_return(_DENY)], test=_IF_SET), _return(_ALLOW)]
