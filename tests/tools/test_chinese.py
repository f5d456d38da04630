"""What the person reads is in their language, and the advice to the model stays English."""

from wakeful.language import speaking


def test_questions_and_receipts_are_in_chinese(wake, tools, person):
    with speaking("zh"):
        tools.schedule(when="every day at 9", ask="Fetch", name="news", allow=["net"])
        answer = tools.manage_job(action="run", job="news")
        tools.manage_job(action="pause", job="all")
        tools.edit_heartbeat(add="磁盘满了吗？")
    questions = [asked.partition("\n")[0] for asked in person.asked]
    assert questions[0] == "要把这些权限给这个新任务吗？"
    assert questions[1].endswith("要运行它吗？") and questions[2] == "要暂停 1 个任务吗？"
    assert tools.shown[2] == "已暂停 1 个任务。" and tools.shown[3].startswith(
        "已修改 HEARTBEAT.md"
    )
    assert answer.startswith("news 已排队等待运行。") and "For its result: wait_job" in answer
