"""A chat is answered in the language of its account, where the app gives one."""

import pytest

from wakeful.language import language


@pytest.mark.only("telegram", "slack")
def test_chat_keeps_its_accounts_language_after_a_restart(unpaired, app, clock):
    phone, app.language = unpaired, "zh-hans"
    phone.write(phone.code)
    phone.see("已与 wakeful 绑定")
    phone.write("/remind 10分钟后 喝水")
    phone.see("喝水")
    phone.stop()
    phone.start()

    reminder = phone.pass_time(lambda: app.shown[-1].buttons and app.shown[-1], seconds=60)
    assert list(reminder.buttons) == ["完成", "10 分钟后提醒"]
    phone.choose(reminder, "done")
    phone.settled(reminder, "已完成。")


@pytest.mark.only("telegram")
def test_turn_follows_the_account_and_a_language_that_we_lack_falls_back(phone, app):
    phone.agent = lambda turn: f"[{language()}]"
    app.language = "zh"
    phone.write("你好")
    phone.see("[zh]")
    app.language = "de"
    phone.catch_up()


@pytest.mark.only("discord")
def test_a_press_gives_the_language_of_later_messages(phone, app):
    app.language = "zh-CN"
    phone.wake.add("now", say="Water", nag="1h")
    phone.choose(phone.see("Water"), "done")
    phone.see("已完成。")
    phone.write("/jobs none")
    phone.see("没有符合条件的任务。")
