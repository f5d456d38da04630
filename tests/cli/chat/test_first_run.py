import io

import pytest

from wakeful.cli import first_run


@pytest.fixture
def answer(home, monkeypatch):
    def answer(typed):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        monkeypatch.setattr(first_run, "getpass", input)
        first_run.offer_model(home)
        return home.settings()

    offers = [("deepseek:deepseek-chat", "DeepSeek")]
    monkeypatch.setattr("wakeful.agent.providers.at_hand", lambda: offers)
    return answer


def test_model_at_hand_is_saved_and_not_asked_for_again(answer, capsys):
    assert answer("7\n1\n").model == "deepseek:deepseek-chat"
    assert "The choices are 1, 2." in capsys.readouterr().out
    answer("")
    assert capsys.readouterr().out == ""


def test_other_server_is_saved_with_its_key(answer):
    saved = answer("2\nlocalhost\nhttp://localhost:8000/v1\nqwen\nsecret-key\n")
    assert saved.base_url == "http://localhost:8000/v1"
    assert (saved.model, saved.api_key) == ("qwen", "secret-key")


@pytest.mark.parametrize("typed", ["\n", "", "2\nhttp://localhost:8000/v1\n\n"])
def test_skipping_writes_nothing(answer, home, typed):
    assert answer(typed).model is None
    assert not home.config.exists()
