"""What a running wakeful says in Chinese."""

import asyncio

import pytest

from wakeful.engine.threads import Threads
from wakeful.language import language, speaking


@pytest.mark.database("sqlite")
def test_running_wakeful_follows_the_configs_language(hook, home, wake, heard, clock, workdir):
    wake.add("every 1h", run="exit $(cat status)", name="backup")
    wake.add("in 90m", ask="Tidy up", name="tidy", allow="write", review=True)
    home.configure({"lang": "zh"})
    for status in "334":
        (workdir / "status").write_text(status)
        clock.advance(hours=1)

    first, second = [text for text in hook.texts if "backup" in text]
    assert "命令运行失败，退出状态 3。" in first
    assert "退出状态 4。" in second
    assert any("修改工作目录中的文件（write）" in text for text in hook.texts)
    assert "you may change files in its workdir (write)" in heard[0].message


def test_call_on_a_thread_is_in_its_callers_language():
    async def ask():
        threads = Threads("test", single=True)
        with speaking("zh"):
            answers = [await threads.call(language)]
        answers.append(await threads.call(language))
        threads.close()
        return answers

    assert asyncio.run(ask()) == ["zh", "en"]
