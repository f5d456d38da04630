import socket
from contextlib import ExitStack
from types import SimpleNamespace

import httpx2
import pytest

from wakeful.engine.background import Background
from wakeful.web.access import Access
from wakeful.web.server import serving

TOKEN = "the-token-of-the-test"


@pytest.fixture
def start_web(open_wakeful):
    """Serves the real application on loopback. No job fires unless the test also has `wake`.

    Options go to `Wakeful`. The result has `url`, `link` (which signs a browser in), `access`,
    `wake`, `port`, `stop`, and three clients: `client` sends the token, `browser` has followed the
    link (send `_csrf_token=web.access.csrf` with its forms), and `stranger` has nothing.
    """
    with ExitStack() as started:

        def start(public_url=None, port=0, **options):
            wake, access = open_wakeful(**options), Access(TOKEN, public_url=public_url)
            listener = started.enter_context(socket.create_server(("127.0.0.1", port)))
            port = listener.getsockname()[1]
            url, server = f"http://127.0.0.1:{port}", Background(serving(wake, listener, access))
            started.callback(server.stop)

            def connect(**settings):
                client = httpx2.Client(base_url=url, timeout=30, verify=False, **settings)
                return started.enter_context(client)

            web = SimpleNamespace(url=url, link=f"{url}/?token={TOKEN}", access=access, wake=wake)
            web.port, web.stop = port, server.stop
            web.client = connect(headers={"Authorization": f"Bearer {TOKEN}"})
            web.browser, web.stranger = connect(), connect()
            web.browser.get(web.link)
            return web

        yield start


@pytest.fixture
def web(start_web):
    return start_web()
