"""The parent of a command under Landlock. It does what mounts and namespaces do in bubblewrap.

The kernel asks it about some of the command's calls. It hands out the covers of hidden files, lets
modes and times change only where the command may write, keeps signals inside, and ends whatever is
left behind. It never lets a call go on because of a path, which the command could change meanwhile:
it acts on the file itself, or leaves the decision to Landlock.

It runs as a script before each command, so it imports little, and nothing of wakeful.
"""
# ruff: noqa: PTH101, PTH115, PTH123

import _thread
import array  # noqa: F401 (`socket` would import it when no file can be opened)
import ctypes
import errno
import fcntl
import marshal
import os
import signal
import socket
import struct
import sys
from contextlib import suppress

assert sys.platform == "linux"

LIBC = ctypes.CDLL(None, use_errno=True)

_RESTRICT_SELF = 446
_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 36, 38
_CAPABILITIES_V3 = 0x20080522
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
_RECEIVE, _SEND, _ADD_FD, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_GO_ON, _AND_SEND, _SAME_PROCESSOR = 1, 2, 1
_AT_CWD, _AT_NOFOLLOW = -100, 0x100
_PATH_MAX = 4096

_OF_A_PROCESS = frozenset(
    b"auxv cgroup cmdline comm fd limits maps mountinfo mounts smaps stat statm status task".split()
)
"""What runtimes read about themselves in /proc. No rule can name a process that is yet to start."""


def checked(result: int) -> int:
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result


def system_call(number: int, *arguments: int | bytes | None) -> int:
    wide = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return checked(LIBC.syscall(ctypes.c_long(number), *wide))


def descendants(ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):  # noqa: PTH208
        with suppress(OSError):
            children.setdefault(_parent(pid), []).append(pid)
    found = children.pop(ancestor, [])
    for pid in found:
        found += children.pop(pid, ())
    return found


def _parent(pid: int) -> int:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as status:
            return int(status.read().rpartition(b")")[2].split()[1])
    except (FileNotFoundError, IndexError):
        raise ProcessLookupError(errno.ESRCH, "") from None


def _is_inside(pid: int) -> bool:
    while pid > 1:
        if (pid := _parent(pid)) == os.getpid():
            return True
    return False


class Answers:
    def __init__(
        self, listener: int, names: dict[int, str], covers: dict[bytes, bytes], own: list[bytes]
    ) -> None:
        self._listener, self._names, self._covers, self._own = listener, names, covers, tuple(own)

    def serve(self) -> None:
        with suppress(OSError):  # Only for speed, and since Linux 6.6.
            fcntl.ioctl(self._listener, _SET_FLAGS, _SAME_PROCESSOR)
        try:
            while True:
                with suppress(FileNotFoundError, InterruptedError):  # The caller got a signal.
                    self._answer(fcntl.ioctl(self._listener, _RECEIVE, bytes(80)))
        finally:  # Or the command would wait for ever.
            _kill_all()

    def _answer(self, question: bytes) -> None:
        key, pid, number, *arguments = struct.unpack("QI4xi12x6Q", question)
        name, error, flags = self._names[number], 0, _GO_ON
        try:
            if name in ("open", "openat"):
                if self._cover(key, pid, *([_AT_CWD] if name == "open" else []), *arguments):
                    return
            elif "chmod" in name or "chown" in name or name == "utimensat":
                self._change(pid, name, arguments)
                flags = 0
            elif not _aims_inside(name, *map(_signed, arguments[:2])):
                error, flags = errno.EPERM, 0
        except OSError as failure:
            error, flags = failure.errno or errno.EPERM, 0
        fcntl.ioctl(self._listener, _SEND, struct.pack("QqiI", key, 0, -error, flags))

    def _cover(self, key: int, pid: int, folder: int, address: int, flags: int, *_: int) -> bool:
        """Whether a file to read was handed over. Any other is for Landlock to allow or deny."""
        with suppress(OSError):
            with _Pinned(pid, folder, _path(pid, address), flags & os.O_NOFOLLOW) as file:
                path = os.readlink(file)
            if shown := self._covers.get(path) or _of_own_process(pid, path):
                opened = os.open(shown, os.O_RDONLY | os.O_NONBLOCK | (flags & os.O_DIRECTORY))
                try:
                    given = struct.pack("QIIII", key, _AND_SEND, opened, 0, flags & os.O_CLOEXEC)
                    fcntl.ioctl(self._listener, _ADD_FD, given)
                finally:
                    os.close(opened)
                return True
        return False

    def _change(self, pid: int, name: str, arguments: list[int]) -> None:
        if name in ("chmod", "chown", "lchown"):
            arguments = [_AT_CWD, *arguments]
        elif name in ("fchmod", "fchown"):
            arguments = [arguments[0], 0, *arguments[1:]]
        folder, address, first, second, third = arguments[:5]
        flags = {"lchown": _AT_NOFOLLOW, "fchownat": third, "utimensat": second}.get(name, 0)
        path = _path(pid, address) if address else b""
        with _Pinned(pid, folder, path, os.O_NOFOLLOW if flags & _AT_NOFOLLOW else 0) as file:
            if not os.readlink(file).startswith(self._own):
                raise OSError(errno.EROFS, "")
            if "chmod" in name:
                os.chmod(file, first & 0o1777)
            elif "chown" in name:
                checked(LIBC.chown(file, _signed(first), _signed(second)))
            else:
                times = _memory(pid, first, 32).ljust(32) if first else None
                checked(LIBC.utimensat(_AT_CWD, file, times, 0))


class _Pinned:
    """A name for the file that a process means by a path. It stays that file, whatever is moved."""

    def __init__(self, pid: int, folder: int, path: bytes, flags: int) -> None:
        if path.startswith(b"/proc/self/"):
            path = b"/proc/%d/%s" % (pid, path.removeprefix(b"/proc/self/"))
        elif not path.startswith(b"/"):
            start = b"cwd" if _signed(folder) == _AT_CWD else b"fd/%d" % _signed(folder)
            path, flags = b"/proc/%d/%s" % (pid, start) + (path and b"/" + path), flags * bool(path)
        self._file = os.open(path, os.O_PATH | flags)

    def __enter__(self) -> bytes:
        return b"/proc/self/fd/%d" % self._file

    def __exit__(self, *_: object) -> None:
        os.close(self._file)


def _of_own_process(pid: int, path: bytes) -> bytes | None:
    owner, _, name = path.removeprefix(b"/proc/").partition(b"/")
    if not owner.isdigit() or name not in _OF_A_PROCESS:
        return None
    if int(owner) == os.getpid():  # It came through a link to `self`, as /proc/mounts is.
        return b"/proc/%d/%s" % (pid, name)
    return path if _is_inside(int(owner)) else None


def _aims_inside(name: str, first: int, second: int) -> bool:
    """For a call that signals a process, or sets its limits or its priority."""
    if name in ("setpriority", "ioprio_set"):
        one_process = 0 if name == "setpriority" else 1
        return first == one_process and (second == 0 or _is_inside(second))
    if name == "kill" and first < -1:  # A group lies within one session, so one member tells.
        for pid in descendants(os.getpid()):
            with suppress(OSError):
                if os.getpgid(pid) == -first:
                    return True
        raise ProcessLookupError(errno.ESRCH, "")
    return first == 0 or _is_inside(first)


def _signed(argument: int) -> int:
    return ctypes.c_int(argument).value


def _path(pid: int, address: int) -> bytes:
    return _memory(pid, address, _PATH_MAX).partition(b"\0")[0]


def _memory(pid: int, address: int, size: int) -> bytes:
    memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, address % 2**56)  # ARM keeps a tag in the top byte.
    finally:
        os.close(memory)


def _confine(rules: int, seccomp: int, program: bytes) -> int:
    """Confines this process, and returns the descriptor on which the kernel asks about it."""
    os.setsid()
    with suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
        score.write(b"1000")
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    system_call(_RESTRICT_SELF, rules, 0)
    os.close(rules)
    steps = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    with suppress(OSError):  # Since Linux 5.19, a signal need not interrupt a call that waits.
        return system_call(seccomp, _SET_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, described)
    return system_call(seccomp, _SET_FILTER, _NEW_LISTENER, described)


def _kill_all() -> None:
    for pid in descendants(os.getpid()):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def main() -> int:
    with open(int(sys.argv[1]), "rb") as file:
        plan = marshal.load(file)
    for option in (_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS):
        checked(LIBC.prctl(option, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    checked(LIBC.capset(struct.pack("Ii", _CAPABILITIES_V3, 0), bytes(24)))
    here, there = socket.socketpair()
    if not (command := os.fork()):
        socket.send_fds(there, [b"."], [_confine(plan["rules"], plan["seccomp"], plan["filter"])])
        os.execve(sys.argv[2], sys.argv[2:], plan["env"])
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The command needs answers while it cleans up.
    there.close()
    for listener in socket.recv_fds(here, 1, 1)[1]:
        answers = Answers(listener, plan["names"], plan["covers"], plan["writable"])
        _thread.start_new_thread(answers.serve, ())
    while (ended := os.wait())[0] != command:
        pass
    with suppress(ChildProcessError):  # Orphans come here, so with no child left there is nothing.
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                _kill_all()
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    try:
        os._exit(main())
    except OSError as error:
        sys.exit(f"landlock: {error}")
