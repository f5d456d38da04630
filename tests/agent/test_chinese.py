import sys

import pytest

from tests.scripted_model import Error, call
from wakeful import language

ECHO = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())"


@pytest.fixture(autouse=True)
def chinese(home):
    home.configure({"lang": "zh"})
    language.set_default("zh")


def test_model_is_told_in_english_to_report_in_chinese(fire, chat, model, home):
    fire("一切正常。")
    chat.say("你好", "你好！")
    report, reply = (request.texts("system")[0] for request in model.requests)
    assert "The owner reads Simplified Chinese" in report and "only read its workdir" in report
    assert "The person reads Simplified Chinese" in reply

    home.configure({"echo": {"command": [sys.executable, "-c", ECHO]}}, table="agents")
    assert fire(agent="echo").result.startswith("The owner reads Simplified Chinese")


def test_faults_questions_and_corrections_are_chinese(fire, chat):
    assert fire(Error(402, "No")).error == "模型 API 返回了 402：No。请检查账户余额和消费限额。"
    chat.choices = ["no"]
    run = chat.say("Look", call("bash", command="true", allow="host"), "I'll remind you tomorrow.")
    assert chat.asked[0][0].startswith("是否允许智能体")
    assert "[wakeful] 这一轮没有创建任何定时任务" in run.result
