"""Pull requests that the real release opened, and forgot, are followed after an upgrade."""

import sys

from tests.support import fagent
from tests.support.cli import InProcess
from tests.support.fagent import do, on

# The release knew only `gh pr create`.
GH = """\
import json, sys, urllib.request
flags = dict(zip(sys.argv[3::2], sys.argv[4::2]))
fields = {{name: flags["--" + name] for name in ("base", "head", "title")}}
headers = {{"Authorization": "token {token}", "Content-Type": "application/json"}}
request = urllib.request.Request("{url}", json.dumps(fields).encode(), headers)
print(json.load(urllib.request.urlopen(request))["html_url"])
"""


def test_one_that_was_squashed_reads_as_landed_and_an_open_one_is_mended(box, gitea, release):
    hosted = gitea.repo()
    repo, gh = hosted.clone(box.root / "shop"), release.bin / "gh"
    url = f"{hosted.site}/api/v1/repos/{hosted.slug}/pulls"
    gh.write_text(f"#!{sys.executable}\n{GH.format(token=hosted.box.token, url=url)}")
    gh.chmod(0o755)
    box.write_config("supervisor.toml", {"landing": {"mode": "pr"}})
    work = on("execute", do("write", path="{task}.txt"), do("commit"))
    fagent.install(box, work, python=release.python)
    old = {"env": {"PATH": f"{release.bin}:{box.env['PATH']}"}}
    box.run(release.pdx, "open", "--detach", **old)
    for title in ("Squashed", "Open"):
        add = ("add", title, "--to", "execute", "--in", repo, "--land", "--json")
        box.wait_for_task(box.json(release.pdx, *add, **old)["land"]["id"], "done")
    box.run(release.pdx, "close", **old)
    squashed, still_open = hosted.pulls()
    hosted.merge(squashed["number"])
    hosted.status(still_open["head"]["sha"], "failure")

    fagent.install(box, work)
    landing = {"mode": "pr", "mend": 1, "poll_seconds": 0.3, **hosted.admit(box)}
    box.write_config("supervisor.toml", {"landing": landing})
    box.open()

    box.wait(lambda: hosted.tip(still_open["head"]["ref"]) != still_open["head"]["sha"], "a mend")
    box.wait(lambda: box.sql("SELECT 1 FROM worktrees WHERE state = 'removed'"), "its removal")
    report = InProcess(box).json("pdx", "report", "--json")
    assert [each["url"] for each in report["landed"]] == [squashed["html_url"]]
    assert [each["url"] for each in report["proposed"]] == [still_open["html_url"]]
    assert (len(hosted.pulls()), box.alerts()) == (2, [])
