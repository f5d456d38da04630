from wakeful import Wakeful


def test_status_of_a_new_home_is_well(cli):
    answer = cli("status")
    assert (answer.status, answer.out.splitlines()[0]) == (0, "No problems.")


def test_status_lists_problems_and_what_is_next(cli):
    with Wakeful() as wake:
        wake.add("every 1h", run="echo no route; false", name="backup")
        wake.run("backup")
        wake.wait("backup")
    answer = cli("status")
    assert answer.status == 1
    assert "2 problems:\n- Nothing is running, so no job will run." in answer.out
    assert "- backup failed: The command ended with exit status 1: no route" in answer.out
    assert "Next:\n  backup: " in answer.out
    view = cli("status", "--json").json
    assert [(each["kind"], each["name"]) for each in view["problems"]] == [
        ("stopped", None),
        ("failing", "backup"),
    ]
    assert (view["firing"], view["unread"], view["next"][0]["name"]) == (False, 1, "backup")


def test_typo_in_the_config_does_not_block_pause(cli, spawn, home):
    home.config.write_text('store = "elsewhere.db"')
    cli("add", "every 1h", "--say", "hi", "--name", "greeting")
    home.config.write_text('store = "elsewhere.db"\ndaily_usdd = 1')
    paused = spawn("pause", "greeting")
    assert 'Did you mean "daily_usd"? The last settings that worked stay.' in paused.stderr.read()
    assert paused.wait() == 0
    assert cli("show", "greeting", "--json").json["state"] == "paused"
    assert [each["kind"] for each in cli("status", "--json").json["problems"]] == ["config"]
