import pytest
from prompt_toolkit.document import Document

from wakeful.cli.chat.completer import SlashCompleter
from wakeful.cli.chat.slash import parse
from wakeful.conversation.slash import split_words
from wakeful.errors import Refused


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("don't touch the users' files", ["don't", "touch", "the", "users'", "files"]),
        ('--say "don\'t forget" -y', ["--say", "don't forget", "-y"]),
        ("--say 'don't forget'", ["--say", "don't forget"]),
        ("--say ‘don’t forget’", ["--say", "don’t forget"]),
        ("明天9点　--say “喝水 休息”", ["明天9点", "--say", "喝水 休息"]),
        ("--say 「开会 了」", ["--say", "开会 了"]),
        ("--say 他说“好”", ["--say", "他说“好”"]),
        ("“甲”和“乙”", ["“甲”和“乙”"]),
        ('--say="a b" --to ""', ["--say=a b", "--to", ""]),
        (r'--run "echo \"a b\" C:\tmp"', ["--run", r'echo "a b" C:\tmp']),
        ("""--run 'echo "$HOME" # x'""", ["--run", 'echo "$HOME" # x']),
        ("'tis time", ["'tis", "time"]),
    ],
)
def test_words_are_split_as_people_write_them(text, words):
    assert split_words(text) == words


@pytest.mark.parametrize("line", ["/etc/hosts is odd", "/etc is big", "/ 2 is half", "a /jobs"])
def test_line_that_is_no_command_is_a_message(line):
    assert parse(line) is None


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (" /JOBS --all", ["list", "--all"]),
        ("/quit", ["exit"]),
        ("/run x", ["run", "x"]),
    ],
)
def test_command_is_known_by_any_of_its_names(line, words):
    assert parse(line) == words


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("/jbos", '"/jobs"'),
        ("/serve", "in a shell"),
        ("/chat", "in a shell"),
        ("/add now --say “喝水", "never closed"),
    ],
)
def test_slip_is_refused_and_never_reaches_the_model(line, reason):
    with pytest.raises(Refused, match=reason):
        parse(line)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("/jo", ["/jobs"]),
        ("/cancel dr", ['"drink water"']),
        ("/add --sa", ["--say", "--sandbox"]),
        ("jo", []),
    ],
)
def test_tab_offers_commands_jobs_and_options(open_wakeful, typed, offered):
    wake = open_wakeful()
    wake.add("every 1h", say="x", name="drink water")
    completions = SlashCompleter(wake).get_completions(Document(typed), None)
    assert [each.text for each in completions] == offered
