def start(cli, box, role):
    flags = ["--agent", role, "--mode", "afk", "--scope", "global", "--cwd", box.root]
    flags += ["--harness-kind", "pi", "--session-id", "s", "--session-log-path", box.root / "log"]
    return cli.json("pithos", "run", "upsert", *flags)["run"]["id"]


def test_a_role_stands_for_its_only_live_run(cli, box):
    transcript = ("pdx", "run", "transcript", "toil")
    envy = start(cli, box, "envy")
    assert "no run of toil" in cli.error(*transcript)["message"]
    first = start(cli, box, "toil")
    assert cli.run(*transcript).stderr.startswith(f"{first} has no transcript")
    second = start(cli, box, "toil")
    choices = cli.error(*transcript)["message"]
    assert [run in choices for run in (first, second, envy)] == [True, True, False]
