"""A system call filter for what namespaces leave open.

Kernel keyrings hold the user's secrets. VSOCK leads to the machine that hosts this one. Abstract
Unix sockets, such as the X server's, come with the host's network. io_uring would bypass the rest.
And from a user namespace of its own, a command could remove what is only mounted over here.
"""

import errno
import os
import struct
from typing import NamedTuple


class _Calls(NamedTuple):
    architecture: int
    socket: int
    socketpair: int
    keyrings: tuple[int, ...]
    clone_and_unshare: tuple[int, int]


_CALLS = {
    "x86_64": _Calls(0xC000003E, 41, 53, (248, 249, 250), (56, 272)),
    "aarch64": _Calls(0xC00000B7, 198, 199, (217, 218, 219), (220, 97)),
}
_IO_URING_SETUP, _CLONE3 = 425, 435
_CLONE_NEWUSER = 0x10000000
_X32_CALLS = 0x40000000
_AF_UNIX, _AF_VSOCK = 1, 40
_SOCK_STREAM, _SOCK_SEQPACKET, _SOCK_TYPE_MASK = 1, 5, 0xF

# Classic BPF, and the offsets in the kernel's `struct seccomp_data`.
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_SET, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _DENY, _UNKNOWN = 0x7FFF0000, 0x00050000 | errno.EPERM, 0x00050000 | errno.ENOSYS


def call_filter(*, unix_sockets: bool) -> bytes | None:
    """The compiled filter, or None on a processor whose call numbers are not listed."""
    calls = _CALLS.get(os.uname().machine)
    if calls is None:
        return None
    families = (_AF_VSOCK,) if unix_sockets else (_AF_VSOCK, _AF_UNIX)
    program = [
        _step(_LOAD, _ARCHITECTURE),
        _step(_IF_EQUAL, calls.architecture, skip_if_true=1),
        _step(_RETURN, _DENY),
        _step(_LOAD, _NUMBER),
        *_when(_X32_CALLS, [_step(_RETURN, _DENY)], test=_IF_AT_LEAST),
        *_answer(_DENY, (*calls.keyrings, _IO_URING_SETUP)),
        *_answer(_UNKNOWN, (_CLONE3,)),  # its flags cannot be read, and libc falls back on clone
        *_when(
            calls.socket,
            [_step(_LOAD, _FIRST_ARGUMENT), *_answer(_DENY, families), _step(_RETURN, _ALLOW)],
        ),
    ]
    no_user_namespace = [
        _step(_LOAD, _FIRST_ARGUMENT),
        *_when(_CLONE_NEWUSER, [_step(_RETURN, _DENY)], test=_IF_SET),
        _step(_RETURN, _ALLOW),
    ]
    for call in calls.clone_and_unshare:
        program += _when(call, no_user_namespace)
    if not unix_sockets:
        # A connected pair reaches nobody else, but one end of a datagram pair can send anywhere.
        connected_only = [
            _step(_LOAD, _SECOND_ARGUMENT),
            _step(_AND, _SOCK_TYPE_MASK),
            *_answer(_ALLOW, (_SOCK_STREAM, _SOCK_SEQPACKET)),
            _step(_RETURN, _DENY),
        ]
        program += _when(calls.socketpair, connected_only)
    return b"".join([*program, _step(_RETURN, _ALLOW)])


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def _when(value: int, then: list[bytes], test: int = _IF_EQUAL) -> list[bytes]:
    return [_step(test, value, skip_if_false=len(then)), *then]


def _answer(verdict: int, values: tuple[int, ...]) -> list[bytes]:
    return [step for value in values for step in _when(value, [_step(_RETURN, verdict)])]
