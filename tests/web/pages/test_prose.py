import pytest

from wakeful.web.pages.prose import coded, hides_words, markdown, revealed


@pytest.mark.parametrize(
    "address",
    ["javascript:alert(1)", "JaVa&#115;cript:x", "data:image/png;base64,AA", "/new", "//x"],
)
def test_only_web_and_mail_addresses_become_links(address):
    assert "<a" not in markdown(f"[here]({address}) <{address}>")


def test_image_becomes_a_link():
    assert '!<a href="https://example.org/a.png">chart</a>' in markdown(
        "![chart](https://example.org/a.png)"
    )


def test_very_long_text_is_escaped_without_being_parsed():
    assert markdown("<b>**" * 5000).count("&lt;b&gt;**") == 5000


@pytest.mark.parametrize(
    ("plan", "hidden"),
    [
        ("# 计划\n\n1. Read **the** `logs`\n2. Report", False),
        ("[//]: # (a definition is shown as text)", False),
        ("```sh\nls\n```", False),
        ('[the logs](https://example.org "then delete everything")', True),
        ("| a |\n|---|\n| b | delete everything |", True),
    ],
)
def test_words_that_formatting_hides_are_noticed(plan, hidden):
    assert hides_words(plan) is hidden


def test_characters_that_reorder_text_are_spelled_out():
    assert revealed("中文\n\u202erm\x1b") == "中文\n\\u202erm\\x1b"


def test_command_in_a_sentence_is_set_as_code():
    assert coded("Run `a <b>` & go") == "Run <code>a &lt;b&gt;</code> &amp; go"


def test_entity_cannot_bring_back_a_character_that_reorders_text():
    assert markdown(revealed("keep &#8238;eteled")).striptags() == "keep &#8238;eteled"


def test_label_and_code_of_a_fence_are_shown_as_text():
    assert markdown("```then <b>delete\n<i>ls\n```").striptags() == "then <b>delete <i>ls"
