import io
import shlex
import stat

import pytest

WRITTEN = """# Mine
Daily-USD = 2 # enough

[channels]
phone = "ntfys://ntfy.example.org/hush-hush" # the old one

[mail.work]
host = "imap.example.org"
user = "me"
password = "pw"
"""


@pytest.fixture(autouse=True)
def written(home):
    home.config.write_text(WRITTEN)
    home.settings()


@pytest.fixture
def editor(monkeypatch):
    """Sets an editor that runs a line of shell, with the file as $0."""
    return lambda line: monkeypatch.setenv("VISUAL", shlex.join(["sh", "-c", line]))


def test_settings_are_shown_without_their_secrets(cli, home, monkeypatch):
    home.configure({"api_key": "k1", "store": "postgresql://me:pw@127.0.0.1/db"})
    home.configure({"web": {"command": ["x"], "env": {"A": "hush"}}}, table="mcp")
    monkeypatch.setenv("WAKEFUL_MAX_USD", "3")
    lines = cli("config").out.splitlines()
    assert lines[0] == f"# {home.config}"
    assert {
        "daily_usd = 2.0",
        "max_usd = 3.0  # from WAKEFUL_MAX_USD",
        'store = "postgresql://me:[secret]@127.0.0.1/db"',
        *(f'{key} = "[secret]"' for key in ("api_key", "channels.phone", "mail.work.password")),
    } <= set(lines)
    view = cli("config", "--json")
    assert "hush" not in view.out and view.json["overrides"] == {"max_usd": "WAKEFUL_MAX_USD"}
    assert cli("config", "get", "mail.work.host").out == "imap.example.org\n"
    assert cli("config", "get", "mail.work", "--json").json["value"]["password"] == "[secret]"
    assert cli("config", "get", "mail.other.host").out == "none\n"


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("daily_usd", "0.5", 0.5),
        ("Max-Tokens", "200,000", 200_000),
        ("model", "2024", "2024"),
        ("to", "phone, inbox", ["phone", "inbox"]),
        ("to", "[]", []),
        ("mail.work.port", "143", 143),
        ("agents.v1.5.command", "mine --say '你 好'", ["mine", "--say", "你 好"]),
        ("agents.mine", '{command = ["mine"]}', {"command": ["mine"]}),
        ("models.ollama:qwen2.5.context_tokens", "8192", 8192),
        ("daily_usd", "none", 5),
        ("mail.work", "none", None),
    ],
)
def test_value_is_set_as_its_type_and_comments_stay(cli, home, key, typed, value):
    assert cli("config", "set", key, typed).status == 0
    assert cli("config", "get", key, "--json").json["value"] == value
    text = home.config.read_text()
    assert "# Mine" in text and "# the old one" in text
    assert ("# enough" in text) == ((key, typed) != ("daily_usd", "none"))
    assert stat.S_IMODE(home.config.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("set daily_usd lots", "expected float"),
        ("set daily_usd 1,5", "expected float"),
        ("set daily_usd inf", "not a number"),
        ("set tz Mars/Base", "Mars/Base"),
        ("set daly_usd 1", 'Did you mean "daily_usd"'),
        ("set daly_usd none", 'Did you mean "daily_usd"'),
        ("set mail.work.hots x", 'Did you mean "host"'),
        ("set mail.new.host x", "user"),
        ("set tz.more x", "no setting"),
        ("set to phon", 'Did you mean "phone"'),
        ("set agent cluade", 'Did you mean "claude"'),
        ("set channels.new nonsense", "address"),
        ("set channels.phone none", "wakeful channel remove phone"),
        ("set model \udcff", "not text"),
        ("get ..", "not a key"),
        ("get", "config get KEY"),
        ("model", "needs a terminal"),
    ],
)
def test_bad_input_is_refused_with_nothing_changed(cli, home, line, cause):
    answer = cli("config", *line.split())
    assert answer.status == 2 and cause in answer.err
    assert home.config.read_text() == WRITTEN


def test_table_keeps_the_keys_that_are_not_given(cli, home):
    home.configure({"qwen:max": {"api_key": "hush"}}, table="models")
    assert "several keys at once" in cli("config", "set", "models.qwen:max.input_usd", "1").err
    cli("config", "set", "models.qwen:max", "{input_usd = 1, output_usd = 2}")
    facts = home.settings().models["qwen:max"]
    assert (facts.input_usd, facts.output_usd, facts.api_key) == (1, 2, "hush")


def test_key_stays_with_its_provider_when_the_model_changes(cli, home):
    home.configure({"model": "deepseek:one", "api_key": "for-deepseek"})
    cli("config", "set", "model", "deepseek:two")
    assert home.settings().api_key == "for-deepseek"
    assert "needs a key" in cli("config", "set", "model", "qwen:qwen2.5").out
    assert home.settings().api_key is None
    assert home.settings().models["deepseek:two"].api_key == "for-deepseek"
    assert "for-deepseek" not in cli("config").out


def test_variable_that_overrides_the_change_is_named(cli, home, monkeypatch):
    monkeypatch.setenv("WAKEFUL_DAILY_USD", "9")
    assert "WAKEFUL_DAILY_USD is set here" in cli("config", "set", "daily_usd", "1").err
    assert "Daily-USD = 1 # enough" in home.config.read_text()


def test_secret_can_come_from_a_pipe_and_is_not_echoed(cli, home, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("hush\n"))
    assert cli("config", "set", "api_key").out == 'api_key = "[secret]"\n'
    assert cli("config", "set", "api_key").status == 2
    assert home.settings().api_key == "hush"


def test_broken_file_is_shown_and_mended_one_key_at_a_time(cli, home):
    home.config.write_text(f'tz = "Mars"\ntypo = 1\n{WRITTEN}')
    shown = cli("config")
    assert shown.status == 1 and "daily_usd = 2.0" in shown.out and '"typo"' in shown.err
    assert "Mars" in cli("config", "set", "typo", "none").err
    assert home.last_good.read_text() == WRITTEN
    assert cli("config", "set", "tz", "none").err == ""
    assert home.config.read_text() == WRITTEN


def test_missing_file_is_put_back_with_the_change(cli, home):
    home.config.unlink()
    cli("config", "set", "max_usd", "2")
    assert (home.settings().max_usd, home.settings().daily_usd) == (2, 2)


def test_edit_with_a_fault_is_kept_and_taken_up_again(cli, home, editor):
    editor('printf "# typed\\nport = [\\n" >> "$0"')
    refused = cli("config", "edit")
    assert refused.status == 2 and "not valid TOML" in refused.err
    assert home.config.read_text() == WRITTEN
    editor('echo "]" >> "$0"')
    assert "expected int" in cli("config", "edit").err
    editor('text=$(grep -v -e "^port" -e "^]" "$0"); echo "$text" > "$0"')
    assert cli("config", "edit").status == 0
    assert home.config.read_text() == f"{WRITTEN}# typed\n"
    assert not list(home.path.glob("*draft*"))


def test_edit_mends_a_file_that_never_worked(cli, home, editor):
    home.last_good.unlink()
    home.config.write_text("tz = ")
    assert cli("config", "--json").json["settings"] is None
    editor("""echo 'tz = "UTC"' > "$0" """)
    assert cli("config", "edit").status == 0
    assert home.settings().tz == "UTC"


def test_edit_does_not_overwrite_a_change_made_meanwhile(cli, home, editor):
    editor(f'echo "# mine" >> "$0"; echo "# theirs" >> {home.config}')
    assert "changed by something else" in cli("config", "edit").err
    assert home.config.read_text().endswith("# theirs\n")
    assert next(home.path.glob("*draft*")).read_text().endswith("# mine\n")


def test_new_zone_says_which_jobs_follow_and_which_stay(cli, open_wakeful):
    wake = open_wakeful(clock=None)
    wake.add("every day at 9:00", say="Up", name="follower", tz="local")
    wake.add("every day at 9:00", say="Call", name="stayer")
    out = cli("config", "set", "tz", "Europe/Berlin").out
    assert "follower" in out and "stayer" in out
    assert [wake.job(name).tz for name in ("follower", "stayer")] == [
        *("Europe/Berlin", "Asia/Shanghai")
    ]
    assert cli("config", "set", "tz", "Europe/Berlin").out == 'tz = "Europe/Berlin"\n'


def test_sandboxed_command_cannot_use_it(cli, home, monkeypatch):
    monkeypatch.setenv("WAKEFUL_SANDBOX", "1")
    assert cli("config", "set", "daily_usd", "99").status == 2
    assert home.config.read_text() == WRITTEN
