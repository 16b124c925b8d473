import pytest


def add(cli, title, *flags):
    return cli.json("pdx", "add", title, *flags, "--json")["task"]["id"]


def edit(cli, *args, **options):
    return cli.json("pdx", "task", "edit", *args, "--json", **options)["task"]


def found(cli, word):
    return [hit["task_id"] for hit in cli.json("pdx", "search", word, "--json")["hits"]]


def test_a_body_that_was_only_the_title_follows_it_and_search_follows_both(cli, box):
    bare, detailed = add(cli, "Walrus"), add(cli, "Walrus", "--body", "Tusks")
    for task in (bare, detailed):
        assert edit(cli, task[5:], "--title", "Heron")["title"] == "Heron"
    assert [box.task(task)["body"] for task in (bare, detailed)] == ["Heron", "Tusks"]
    assert (found(cli, "walrus"), sorted(found(cli, "heron"))) == ([], sorted([bare, detailed]))
    edit(cli, detailed, "--stdin", stdin="Feathers")
    assert (found(cli, "tusks"), found(cli, "feathers")) == ([], [detailed])


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ([], "Say what to change"),
        (["--title", " "], "title is empty"),
        (["--priority", "3", "--body", ""], "body is empty"),
        (["--title", "x" * 5000], "title_chars"),
        (["--priority", "9" * 30], "out of range"),
        (["--priority", "high"], "--priority"),
        (["--go-ahead"], "nothing that was dropped"),
    ],
)
def test_a_bad_edit_changes_nothing(cli, box, flags, says):
    task = add(cli, "Title")
    before = box.task(task)
    assert says in cli.error("pdx", "task", "edit", task, *flags)["message"]
    assert box.task(task) == before


def test_priority_is_lent_to_what_is_waited_for_only_while_it_waits(cli, box):
    slow = add(cli, "Slow", "--priority", "-1")
    urgent = add(cli, "Urgent", "--after", slow, "--priority", "7")
    assert "runs at 7" in cli.run("pdx", "task", "edit", slow, "--priority", "1").stdout
    cli.run("pdx", "task", "drop", urgent)
    assert box.task(slow)["priority"] == 1


def test_a_recipe_and_what_an_agent_queues_take_the_priority(cli, box):
    recipe = ["recipe", "run", "bugfix", "--in", box.repo(), "--set", "bug=It", "--priority", "2"]
    assert [task["priority"] for task in cli.json("pdx", *recipe, "--json")["tasks"]] == [2] * 3
    add(cli, "Plan", "--priority", "4")
    cli.claim(toil := cli.register("toil"))
    queued = [cli.enqueue(toil, "Part", *flags) for flags in ([], ["--priority", "0"])]
    assert [box.task(task)["priority"] for task in queued] == [4, 0]


def test_an_agent_edits_only_what_it_queued_and_drops_nothing(cli):
    add(cli, "Plan")
    theirs = add(cli, "Theirs")
    cli.claim(toil := cli.register("toil"))
    own, env = cli.enqueue(toil, "Part"), {"PITHOS_RUN_ID": toil}
    assert edit(cli, own, "--title", "Better", env=env)["title"] == "Better"
    for line in (["edit", theirs, "--priority", "9"], ["drop", own, "--reason", "No"]):
        assert "Only a person or Pandora" in cli.error("pdx", "task", *line, env=env)["message"]


def test_a_split_request_asks_which_part_is_meant(cli):
    request = add(cli, "Plan")
    token = cli.claim(toil := cli.register("toil"))["token"]
    parts = [cli.enqueue(toil, "Part") for _ in range(2)]
    cli.run("pithos", "task", "complete", request, "--run", toil, "--token", token)
    for line in (["task", "edit", request, "--body", "New"], ["tell", request, "Hello"]):
        assert ", ".join(parts) in cli.error("pdx", *line)["message"]
