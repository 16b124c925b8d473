"""Programs print their environment, and no secret in it gets any further."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.stories.test_discord import open_box, server  # noqa: F401
from tests.support import fagent
from tests.support.fagent import do, on
from tests.support.services.discord_server import OWNER
from tests.support.services.webhook import webhook
from tests.support.web.ui import serving

KEY, PASSWORD, IN_DOTENV = "dummy-provider-9f3Kq7", "dummy/p@ss-5Xw2", "dummy-stripe-Zt81mm"
SECRETS = (KEY, PASSWORD, "dummy%2Fp%40ss-5Xw2", IN_DOTENV)
PRINT = "printenv PROVIDER_API_KEY DATABASE_URL; cat .env"


def leaks(text):
    return [each for each in SECRETS if each in text]


def test_no_secret_is_stored_exported_posted_or_shown(box, server):  # noqa: F811
    repo = box.repo()
    (repo / ".git/info/exclude").write_text(".env\n")
    (repo / ".env").write_text(f"STRIPE_SECRET={IN_DOTENV}\n")
    check = ["sh", "-c", f"test ! -e a.txt || {{ env; {PRINT}; exit 1; }}"]
    box.write_config(
        "supervisor.toml",
        {
            "landing": {"check": check, "copy_files": [".env"]},
            "supervisor": {"backoff_seconds": 0.1},
            "discord": {"users": [OWNER]},
        },
    )
    prints = do("run", argv=["sh", "-c", PRINT], check=False)
    says = (prints, do("say", text="{output}"))
    fagent.install(
        box,
        on(
            "execute",
            prints,
            do("artifact", kind="note", title="Seen", body="{output}"),
            do("run", argv=["sh", "-c", 'pithos remember "The key is $PROVIDER_API_KEY"']),
            do("write", path="a.txt"),
            do("commit"),
        ),
        # With one cause, the two would make one post.
        on("triage", *says, do("exit", code=1, stderr="{output}")),
        on("design", *says, do("exit", code=3, stderr="{output}")),
    )
    given = {"PROVIDER_API_KEY": KEY, "DATABASE_URL": f"postgres://app:{SECRETS[2]}@db/shop"}

    with webhook() as hook:
        open_box(box, server, PDX_NOTIFY_URLS=hook.url, **given)
        flags = ("--to", "execute", "--in", repo, "--land", "--json")
        queued = box.json("pdx", "add", "Add a", *flags)
        box.run("pdx", "monitor", "add", "env", "--every", "1s", "--", "printenv", *given)
        tasks = [queued["land"]["id"], box.add("Headless"), box.add("In tmux", "--to", "design")]
        for task in tasks:
            box.wait_for_task(task, "failed", "dead_letter")
        box.wait(lambda: box.sql("SELECT 1 FROM monitors WHERE output != ''"), "the monitor")
        for sent in (lambda: server.posts(), lambda: hook.taken):
            box.wait(lambda sent=sent: all(task in str(sent()) for task in tasks), "each alert")
    box.close()

    # This shell was never told the secrets.
    tasks.append(queued["task"]["id"])
    box.run("pdx", "backup", box.root / "backup.sqlite")
    box.run("pdx", "export", box.root / "export")
    shown = [box.run("pithos", "task", "inspect", task).stdout for task in tasks]
    for run in box.sql("SELECT id FROM runs WHERE agent_kind IN ('toil', 'greed', 'war')"):
        shown.append(box.run("pdx", "run", "transcript", run["id"]).stdout)
    with serving(box) as site:
        shown += [site.ask(f"/task/{task}").text for task in tasks]
    assert leaks(f"{shown} {server.posts()} {hook.taken}") == []
    written = [
        box.root / "backup.sqlite",
        *box.paths.data.rglob("*"),
        *box.root.glob("export/**/*"),
    ]
    assert [
        str(file)
        for file in filter(Path.is_file, written)
        # A worktree is given the repo's own file.
        if file.name != ".env" and leaks(file.read_bytes().decode(errors="replace"))
    ] == []

    # Each of them did meet a secret, and the rest of what it said is kept.
    for task in tasks[:3]:
        [alert] = [each["body"] for each in box.alerts() if task in each["body"]][:1]
        assert "postgres://app:[secret]@db/shop" in alert
    with closing(sqlite3.connect(box.root / "backup.sqlite")) as backup:
        [(note,)] = backup.execute("SELECT body FROM artifacts WHERE title = 'Seen'")
    assert note.split() == ["[secret]", "postgres://app:[secret]@db/shop", "STRIPE_SECRET=[secret]"]
