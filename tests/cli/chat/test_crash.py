import pytest

from tests.scripted_model import ScriptedModel, call
from wakeful import shell


def test_conversation_goes_on_after_a_kill_with_a_tool_call_in_flight(spawn, workdir, eventually):
    if fault := shell.sandbox_fault():
        pytest.skip(fault)
    begun = workdir / "begun"
    script = [call("bash", command="echo once >> begun; sleep 600"), "Still here."]
    with ScriptedModel(script) as model:
        killed = spawn("chat", "work", env=model.environ)
        eventually(lambda: begun.exists() and begun.read_text())
        killed.kill()
        killed.wait()
        after = spawn("chat", "hello", env=model.environ)
        assert (after.communicate(timeout=60)[0], after.returncode) == ("Still here.\n", 0)
    request = model.requests[1]
    assert [text.split()[0] for text in request.texts("user")] == ["work", "hello"]
    assert "may or may not have taken effect" in request.texts("tool")[0]
    assert begun.read_text() == "once\n"
