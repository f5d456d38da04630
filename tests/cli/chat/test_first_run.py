import io

import pytest

from tests.scripted_model import Error, ScriptedModel
from tests.terminal import Terminal
from wakeful.agent.providers import PROVIDERS, endpoint
from wakeful.cli import first_run

DEEPSEEK, QWEN, OTHER = 1, 2, len(PROVIDERS)
SUGGESTED = f"deepseek:{PROVIDERS['deepseek'].suggested}"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Stands in for every provider, and takes any key that starts with "good"."""

    def script(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        return "Hello" if headers["authorization"].startswith("Bearer good") else Error(401)

    monkeypatch.setenv("PATH", str(tmp_path))
    with ScriptedModel(script) as model:
        for prefix in PROVIDERS:
            monkeypatch.setenv(f"{prefix.upper()}_BASE_URL", model.url)
        monkeypatch.setenv("OLLAMA_BASE_URL", "http://127.0.0.1:1/v1")
        yield model


@pytest.fixture
def answer(home, server, monkeypatch):
    def answer(*lines, ask=first_run.choose_model):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        monkeypatch.setattr(first_run, "getpass", input)
        ask(home)
        return home.settings()

    return answer


def test_key_is_pasted_unseen_tried_and_corrected_at_a_terminal(home, server, workdir):
    with Terminal("config", "model") as terminal:
        for prompt, typed in [
            ("Its number", terminal.see(r"(\d+)  DeepSeek$")[1]),
            ("Paste the API key", "bad-pasted-key"),
            ("The model's name", ""),
            (r"Keep it anyway\n.*\nIts number", "2"),
            ("Its address", server.url),
            ("Paste the API key", "good-pasted-key"),
            ("The model's name", ""),
        ]:
            terminal.see(rf"{prompt}.*:\Z")
            assert not home.config.exists()
            terminal.enter(typed)
        assert terminal.status() == 0
    assert b"pasted-key" not in terminal.raw and len(server.requests) == 2
    assert (home.settings().model, home.settings().api_key) == (SUGGESTED, "good-pasted-key")


def test_model_at_hand_is_tried_saved_and_not_asked_for_again(answer, capsys, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "good-key")
    saved = answer(99, 1)
    assert (saved.model, saved.api_key) == (SUGGESTED, None)
    assert f"{SUGGESTED} answered" in capsys.readouterr().out
    answer(ask=first_run.offer_model)
    assert capsys.readouterr().out == ""


def test_other_server_can_be_kept_though_it_failed(answer, server):
    saved = answer(OTHER, "localhost", server.url, "bad-key", "local", 1, 3)
    assert (saved.model, saved.base_url, saved.api_key) == ("local", server.url, "bad-key")
    assert len(server.requests) == 2


@pytest.mark.parametrize("fallback", [False, True])
def test_keys_of_two_providers_stand_side_by_side(answer, fallback):
    answer(DEEPSEEK, "good-one", "")
    saved = answer(QWEN, "good-two", "max", 1 + fallback)
    expected = (SUGGESTED, ("qwen:max",)) if fallback else ("qwen:max", ())
    assert (saved.model, saved.fallback_models) == expected
    assert [endpoint(saved, m).key for m in (SUGGESTED, "qwen:max")] == ["good-one", "good-two"]
    assert endpoint(answer(DEEPSEEK, "good-new", "", 1)).key == "good-new"


@pytest.mark.parametrize("lines", [[], [""], [DEEPSEEK, ""], [DEEPSEEK, "bad", "", 4, ""]])
def test_skipping_writes_nothing_and_says_how_to_come_back(answer, home, lines, capsys):
    answer(*lines)
    assert not home.config.exists()
    assert "wakeful config model" in capsys.readouterr().out
