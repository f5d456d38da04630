import pytest

from wakeful.core.secrets import Masker


@pytest.mark.parametrize("text", ["a risk-assessment-for-2027-and-beyond", "task-" * 30 + "1"])
def test_ordinary_words_that_hold_a_keys_prefix_stay(text):
    assert Masker([], {})(text) == text


def test_key_is_masked_between_chinese_characters():
    assert Masker([], {})("密钥sk-abcdefghij0123456789ABCD请保密") == "密钥[secret]请保密"
