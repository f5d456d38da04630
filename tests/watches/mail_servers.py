"""Dovecot on loopback, and a proxy that makes it behave as other providers do."""

import grp
import os
import pwd
import re
import shutil
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from tests.channel_servers import HOST, certify
from wakeful.config.settings import Mailbox

PROGRAM = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
PASSWORD = 'right "horse" \\9'
ARRIVED = 1_790_000_000

CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = {host}
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{root}/mail/%u
mail_fsync = never
ssl_cert = <{root}/server.pem
ssl_key = <{root}/server.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
passdb {{
  driver = passwd-file
  args = {root}/passwords
}}
passdb {{
  driver = static
  args = password=secret-of-%u nodelay=y
}}
userdb {{
  driver = static
  args = uid={user} gid={group}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap {{
  service_count = 0
  process_limit = 20
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot:
    def __init__(self, root, port, tls_port):
        self.root, self.port, self.tls_port = root, port, tls_port
        self.certificate = str(root / "server.pem")
        self._users = count()

    def account(self, user=None):
        return Account(self, user or f"user{next(self._users)}")


@contextmanager
def running_dovecot():
    # Dovecot keeps no mail as root, and another user cannot enter pytest's folders.
    owner = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory(prefix="dovecot") as folder, ExitStack() as stack:
        root = Path(folder)
        root.chmod(0o755)
        (root / "mail").mkdir()
        os.chown(root / "mail", owner.pw_uid, owner.pw_gid)
        certify(root / "server.pem", f"IP:{HOST}")
        odd = f"odd:{{PLAIN}}{PASSWORD}\nchinese:{{PLAIN}}密码口令\n"
        (root / "passwords").write_text(odd, "utf-8")
        with socket.create_server((HOST, 0)) as one, socket.create_server((HOST, 0)) as two:
            server = Dovecot(root, one.getsockname()[1], two.getsockname()[1])
        names = {"user": owner.pw_name, "group": grp.getgrgid(owner.pw_gid).gr_name}
        (root / "conf").write_text(CONFIG.format(host=HOST, **names, **vars(server)))
        command = [PROGRAM, "-F", "-c", root / "conf"]
        process = stack.enter_context(subprocess.Popen(command, start_new_session=True))
        stack.callback(os.killpg, process.pid, signal.SIGKILL)  # Its own stop takes seconds.
        while True:
            assert process.poll() is None, "Dovecot did not start."
            with suppress(OSError), socket.create_connection((HOST, server.port)):
                break
            time.sleep(0.01)
        yield server


class Account:
    """One user's Maildir. Mail is delivered as files, so that its bytes and times are as given."""

    def __init__(self, server, user, folder=""):
        self.server, self.user = server, user
        self.path = server.root / "mail" / user / folder
        self._owner = (server.root / "mail").stat()
        self._numbers = count(1)
        self._create()

    def _create(self):
        for path in (self.path, *(self.path / name for name in ("cur", "new", "tmp"))):
            path.mkdir()
            os.chown(path, self._owner.st_uid, self._owner.st_gid)

    def box(self, **changes):
        given = {"host": HOST, "port": self.server.port, "password": f"secret-of-{self.user}"}
        return Mailbox(user=self.user, **given | changes)

    def deliver(self, content, arrived=None):
        number = next(self._numbers)
        path = self.path / "new" / f"{ARRIVED + number}.M{number}.test"
        path.write_bytes(content)
        os.chown(path, self._owner.st_uid, self._owner.st_gid)
        os.utime(path, (arrived or ARRIVED + number,) * 2)
        return path

    def renumber(self):
        """Leaves the folder empty, with another UIDVALIDITY."""
        shutil.rmtree(self.path)
        self._create()
        uids = self.path / "dovecot-uidlist"
        uids.write_text(f"3 V{next(self._numbers)} N1\n")
        os.chown(uids, self._owner.st_uid, self._owner.st_gid)


@contextmanager
def proxy(port, answer=lambda line: None):
    """Passes a client's lines on, unless `answer` gives the reply, or b"" to hang up."""

    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            with socket.create_connection((HOST, port)) as behind, suppress(OSError):
                threading.Thread(target=self.copy, args=[behind], daemon=True).start()
                for line in self.rfile:
                    server.heard.append(line)
                    if (reply := answer(line)) is None:
                        behind.sendall(line)
                    elif reply:
                        self.wfile.write(re.sub(b"^TAG", line.split()[0], reply) + b"\r\n")
                    else:
                        break
                behind.shutdown(socket.SHUT_RDWR)

        def copy(self, behind):
            with suppress(OSError):
                while content := behind.recv(1 << 16):
                    server.sent += len(content)
                    self.request.sendall(content)

    with socketserver.ThreadingTCPServer((HOST, 0), Handler) as server:
        server.heard, server.sent, server.port = [], 0, server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield server
        finally:
            server.shutdown()
