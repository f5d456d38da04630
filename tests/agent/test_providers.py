import json
import socketserver
import threading

import httpx2
import pytest

from tests import scripted_model
from tests.scripted_model import call
from wakeful.agent import agent_fault, available_agents
from wakeful.agent.providers import PROVIDERS, at_hand, endpoint
from wakeful.agent.trial import try_model
from wakeful.config.settings import ModelFacts, Settings
from wakeful.core.jobs import Spec, provider_of

SERVER = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("settings", "model", "fault"),
    [
        ({}, None, 'deepseek-flash" to /home/me/config.toml'),
        ({"model": "qwen:qwen-plus"}, None, "Set DASHSCOPE_API_KEY, or add api_key"),
        ({"model": "gpt-4o"}, None, 'base_url = "'),
        ({"model": "m", "base_url": "localhost:80"}, None, "no address"),
        ({"model": "m", "base_url": SERVER, "api_key": "密钥"}, None, "Paste the key again"),
        ({"model": "m", "base_url": SERVER, "api_key": "k"}, "openai:x", "Set OPENAI_API_KEY."),
        ({"model": "m", "base_url": SERVER}, "llama3:8b", None),
        ({"model": "m", "base_url": SERVER}, "custom:other", None),
        ({"model": "qwen3:8b", "base_url": SERVER}, "qwen3:8b", None),
        ({"model": "m", "base_url": SERVER}, "m", None),
        ({"model": "deepseek:a", "api_key": "k"}, "deepseek:b", None),
        ({}, "ollama:qwen3:8b", None),
    ],
)
def test_agent_is_on_offer_unless_a_fault_names_the_fix(settings, model, fault):
    settings, spec = Settings(**settings), Spec(when="now", tz="UTC", workdir="/", model=model)
    found = agent_fault(settings, spec, "/home/me/config.toml")
    assert (spec.agent_name in available_agents(None, settings)) == (fault is None)
    assert found is None if fault is None else fault in found


def test_key_and_address_never_go_to_another_provider(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    settings = Settings(model="local", base_url=SERVER, api_key="for-local")
    assert endpoint(settings, "openai:x")[2:4] == ("https://api.openai.com/v1", "for-openai")


def test_keyless_local_server_gets_no_other_key_and_no_proxy(fire, model, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.invalid")
    home.configure({"api_key": None})
    assert fire("ok").state == "done"
    assert "for-openai" not in str(model.requests[0].headers)


def test_at_hand_finds_keys_and_a_running_ollama(model, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", model.url)
    monkeypatch.setenv("DASHSCOPE_API_KEY", "k")
    assert at_hand() == [
        ("qwen:qwen-plus", "Qwen, with DASHSCOPE_API_KEY"),
        ("ollama:scripted", "Ollama, with scripted"),
    ]


@pytest.mark.parametrize(
    ("name", "cap"),
    [
        ("deepseek:deepseek-chat", "max_tokens"),
        ("qwen:qwen-plus", "max_tokens"),
        ("ollama:qwen3:8b", "max_tokens"),
        ("openai:gpt-4o", "max_completion_tokens"),
    ],
)
def test_each_provider_gets_the_output_cap_that_it_reads(fire, model, home, name, cap):
    home.configure({"model": name})
    assert fire(call("read_file", path="."), "ok").result == "ok"
    body = model.requests[1].body
    assert (body["model"], body[cap]) == (name.partition(":")[2], 8000)


def anthropic_events(reply):
    usage = {"input_tokens": 1000, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    for each in reply.calls:
        block = {"type": "tool_use", "id": "toolu_1", "name": each.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(each.arguments)}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "tool_use" if reply.calls else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 100}}
    yield {"type": "message_stop"}


def openai_events(reply):
    response = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-4o", "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    for each in reply.calls:
        item = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": each.name}
        item["arguments"] = json.dumps(each.arguments)
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    if reply.text:
        place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
        yield {"type": "response.output_text.delta", "delta": reply.text, **place}
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    yield {
        "type": "response.completed",
        "response": response | {"status": "completed", "usage": usage},
    }


@pytest.mark.parametrize(
    ("name", "events_of", "usd"),
    [
        ("anthropic:claude-sonnet-4-6", anthropic_events, 0.009),
        ("openai:gpt-4o", openai_events, 0.007),
    ],
)
def test_providers_with_their_own_protocol(
    fire, model, home, workdir, monkeypatch, name, events_of, usd
):
    def stream(handler, head, reply, *_):
        text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events_of(reply))
        handler.send_response(200)
        handler.send_header("Content-Type", "text/event-stream")
        handler.send_header("Content-Length", str(len(text)))
        handler.end_headers()
        handler.wfile.write(text.encode())

    monkeypatch.setattr(scripted_model._Handler, "_stream", stream)
    monkeypatch.setitem(PROVIDERS, "openai", PROVIDERS["openai"]._replace(url=model.url))
    home.configure({"model": name})
    (workdir / "a").write_text("hello")
    run = fire(call("read_file", path="a"), "ok")

    assert (run.error, run.result, run.tokens, run.usd) == (None, "ok", 2200, pytest.approx(usd))
    body = model.requests[1].body
    assert "hello" in str(body) and body.get("max_tokens", body.get("max_output_tokens")) == 8000
    assert "You are wakeful" in str(body.get("system") or body["input"][0])


@pytest.mark.parametrize(
    "prefix", sorted({*PROVIDERS, "google", "moonshotai", "alibaba"} - {"anthropic"})
)
def test_each_provider_works_by_name(model, prefix):
    model.script = ["Hello there"]
    settings = Settings(model=f"{prefix}:vendor/any", base_url=model.url, api_key="its-key")
    assert [step.ok for step in try_model(settings, full=False)] in ([True], [True, True])
    (request,) = model.requests
    sent = request.path, request.body["model"], request.headers["authorization"]
    assert sent == ("/v1/chat/completions", "vendor/any", "Bearer its-key")


@pytest.mark.parametrize(
    ("name", "url", "path"),
    [
        ("openai:gpt-4o", "https://api.openai.com/v1/", "/v1/responses"),
        ("gpt-6-luna", "https://api.openai.com/v1", "/v1/responses"),
        ("openai:gpt-6-luna", "https://gateway.test/v1", "/v1/responses"),
        ("openai:llama3", "https://gateway.test/v1", "/v1/chat/completions"),
        ("azure:gpt-6-luna", "https://mine.test/", "/openai/v1/responses"),
        ("azure:mine", "https://mine.test/openai/v1/", "/openai/v1/chat/completions"),
        ("azure:stated", "https://mine.test", "/openai/v1/responses"),
    ],
)
def test_api_is_one_on_which_the_model_can_use_tools(monkeypatch, name, url, path):
    # https://github.com/laurent22/joplin/pull/16451
    paths = []

    def refuse(request):
        paths.append(request.url.path)
        return httpx2.Response(400)

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(refuse))
    monkeypatch.setattr("wakeful.agent.client.http_client", lambda url: http)
    facts = {"azure:stated": ModelFacts(api="responses")}
    try_model(Settings(model=name, base_url=url, api_key="k", models=facts), full=False)
    assert paths == [path]


def test_models_own_server_gets_only_its_own_key():
    facts = {"custom:a": ModelFacts(base_url=SERVER), "b": ModelFacts(base_url=SERVER, api_key="b")}
    settings = Settings(model="m", base_url="https://host/v1", api_key="for-host", models=facts)
    assert [endpoint(settings, name).key for name in ("m", "a", "custom:b")] == [
        "for-host",
        None,
        "b",
    ]
    assert "model:custom" in available_agents(None, Settings(models=facts))


def test_ollama_tag_is_no_provider():
    assert endpoint(Settings(model="mistral:7b", base_url=SERVER)).name == "mistral:7b"


def test_socks_proxy_carries_the_request_and_a_bad_one_is_named(model, monkeypatch):
    class Socks(socketserver.StreamRequestHandler):
        """https://www.rfc-editor.org/rfc/rfc1928"""

        def handle(self):
            self.rfile.read(self.rfile.read(2)[1])
            self.wfile.write(b"\5\0")
            hosts.append(self.rfile.read(self.rfile.read(5)[4] + 2)[:-2])
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            model._server.finish_request(self.request, self.client_address)

    hosts, model.script = [], ["Hello"]
    settings = Settings(model="m", base_url="http://host.test/v1")
    with socketserver.TCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        assert ([step.ok for step in try_model(settings, full=False)], hosts) == (
            [True],
            [b"host.test"],
        )
    monkeypatch.setenv("ALL_PROXY", "x://127.0.0.1:1")
    assert "Check ALL_PROXY" in try_model(settings, full=False)[0].text


def test_each_provider_is_a_need_of_its_own():
    assert [provider_of(f"{prefix}:any") for prefix in PROVIDERS] == list(PROVIDERS)
