"""A scripted OpenAI-compatible chat-completions server on loopback.

    with ScriptedModel([call("bash", command="date"), "It is Wednesday."]) as model:
        model.configure(home)  # a `Home`, a folder, or nothing for $WAKEFUL_HOME
        ...
        assert "Wed" in model.requests[1].last

The script is a list of replies, one for each request, or a function from a `Request` to a reply.
`model.script` can be replaced at any time. A list that has run out answers 400. A reply is:

- a string: the answer;
- `call(name, **arguments)`, or a list of them: tool calls;
- `Reply(...)`, for text with calls, chosen or missing usage, a cut-off answer or a broken stream;
- `Error(429, retry_after=30)`: an error status.

A script function runs in the server's thread, so it can block to hold a turn open.
`model.requests` records every request, and `model.environ` configures a child process.
"""

import itertools
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wakeful.config.settings import Home

API_KEY = "scripted-key"


@dataclass
class Call:
    name: str
    arguments: dict | str
    """A string is sent as it is, so it can be broken JSON."""


def call(name, /, **arguments):
    return Call(name, arguments)


@dataclass
class Reply:
    text: str = ""
    calls: tuple | list = ()
    usage: tuple[int, int] | bool = True
    """Input and output tokens. True counts four bytes as a token; False reports nothing."""
    finish: str | None = None
    """The finish reason, such as "length"."""
    broken: str | None = None
    """Ends a stream early: "drop" cuts the connection, "end" just stops, "error" sends one."""
    deltas: tuple | list = ()
    """Sent as they are, before the text: a provider's own fields."""
    unlisted: int = 0
    """Tokens that are counted only in the total."""


@dataclass
class Error:
    status: int
    message: str = "scripted error"
    retry_after: int | str | None = None
    code: str | None = None


@dataclass
class Request:
    body: dict
    size: int
    """The body's length in bytes."""
    headers: dict
    path: str = ""

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def tools(self):
        """The names of the tools on offer."""
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def system(self):
        return "\n".join(self.texts("system", "developer"))

    @property
    def prompt(self):
        """The latest user message."""
        return self.texts("user")[-1]

    @property
    def last(self):
        """The text of the last message: the prompt, or a tool's answer."""
        return self.texts()[-1]

    @property
    def after_tool(self):
        return self.messages[-1]["role"] == "tool"

    def texts(self, *roles):
        """The text of each message, or of each that has one of these roles."""
        contents = (
            m.get("content") or "" for m in self.messages if m["role"] in roles or not roles
        )
        return [c if isinstance(c, str) else "".join(p["text"] for p in c) for c in contents]


class ScriptedModel:
    def __init__(self, script=(), *, name="scripted"):
        self.script, self.name = script, name
        self.requests = []
        self.loaded, self.context_length = [], 32_768
        """What Ollama's own API tells."""
        self._lock, self._ids = threading.Lock(), itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        return {"model": self.name, "base_url": self.url, "api_key": API_KEY}

    @property
    def environ(self):
        return {f"WAKEFUL_{key.upper()}": value for key, value in self.settings.items()}

    def configure(self, home=None, **more):
        """Writes this server, and any further settings, into a home's config."""
        (home if isinstance(home, Home) else Home(home)).configure(self.settings | more)

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            if not callable(script := self.script):
                reply, *self.script = script or [Error(400, "The script has run out.")]
        if callable(script):
            reply = script(request)
        if isinstance(reply, str):
            return Reply(reply)
        if isinstance(reply, Call | list):
            return Reply(calls=reply if isinstance(reply, list) else [reply])
        return reply

    def tool_call(self, each):
        text = each.arguments if isinstance(each.arguments, str) else json.dumps(each.arguments)
        function = {"name": each.name, "arguments": text}
        return {"id": f"call_{next(self._ids)}", "type": "function", "function": function}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # A cancelled turn hangs up.
            super().handle()

    def do_GET(self):
        if self.path == "/api/ps":
            model = self.server.model
            listed = [{"name": n, "context_length": model.context_length} for n in model.loaded]
            self._send(200, {"models": listed})
            return
        self._send(200, {"object": "list", "data": [{"id": self.server.model.name}]})

    def do_POST(self):
        model = self.server.model
        data = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(json.loads(data), len(data), headers, self.path)
        if self.path == "/api/chat":
            name = request.body["model"]
            model.loaded.append(name if ":" in name else f"{name}:latest")
            self._send(200, {"done": True, "done_reason": "load"})
            return
        reply = model.reply_to(request)
        if isinstance(reply, Error):
            error = {"message": reply.message, "type": "error", "code": reply.code}
            self._send(reply.status, {"error": error}, reply.retry_after)
            return
        calls = [model.tool_call(each) for each in reply.calls]
        finish = reply.finish or ("tool_calls" if calls else "stop")
        head = {"id": "scripted", "created": 1, "model": request.body["model"]}
        usage = _usage(request, reply, calls)
        if request.body.get("stream"):
            self._stream(head | {"object": "chat.completion.chunk"}, reply, calls, finish, usage)
            return
        message = {"role": "assistant", "content": reply.text or None, "tool_calls": calls or None}
        choice = {"index": 0, "message": message, "finish_reason": finish}
        self._send(200, head | {"object": "chat.completion", "choices": [choice], "usage": usage})

    def _send(self, status, body, retry_after=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, head, reply, calls, finish, usage):
        def chunk(delta, reason=None):
            choice = {"index": 0, "delta": delta, "finish_reason": reason}
            return json.dumps(head | {"choices": [choice]})

        events = [chunk({"role": "assistant", "content": ""})]
        events += [chunk(delta) for delta in reply.deltas]
        events += [chunk({"content": word}) for word in re.findall(r"\s*\S+|\s+", reply.text)]
        events += [chunk({"tool_calls": [{"index": n, **each}]}) for n, each in enumerate(calls)]
        if reply.broken == "error":
            events.append(json.dumps({"error": {"message": "Lost.", "type": "server_error"}}))
        if not reply.broken:
            events.append(chunk({}, finish))
            events += [json.dumps(head | {"choices": [], "usage": usage})] if usage else []
            events.append("[DONE]")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            data = f"data: {event}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if reply.broken == "drop":
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


def _usage(request, reply, calls):
    if reply.usage is False:
        return None
    counted = request.size // 4, len(reply.text + json.dumps(calls)) // 4 + 1
    read, written = counted if reply.usage is True else reply.usage
    total = read + written + reply.unlisted
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": total}
