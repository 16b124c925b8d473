"""What must be true after a team soak. Each returns its complaints."""

from collections import Counter
from itertools import pairwise


def reflog(box, repo, ref):
    """Each move of a ref, oldest first: from where, to where, and why."""
    lines = box.git(repo, "log", "--walk-reflogs", "--format=%H %gs", ref, "--").splitlines()
    entries = [line.partition(" ")[::2] for line in reversed(lines)]
    return [(old, new, why) for (old, _), (new, why) in pairwise(entries)]


def landed(soak, repo):
    """The commits that the box put on the trunk that this repo lands on."""
    if repo == soak.solo:
        return [new for _, new, why in reflog(soak.box, repo, "main") if why.startswith("pdx:")]
    trunk = soak.teammate.git("rev-list", "--first-parent", "main").split()
    return [commit for commit in trunk if commit not in soak.teammate.commits]


def home(soak, repo):
    return repo if repo == soak.solo else soak.teammate.origin


def unchecked_commits(soak):
    box, passes, found = soak.box, set(soak.passes.read_text().split()), []
    for repo in (soak.shared, soak.solo):
        for commit in landed(soak, repo):
            files = set(box.git(home(soak, repo), "ls-tree", "-r", "--name-only", commit).split())
            needed = {name.replace("uses/", "defs/") for name in files if name.startswith("uses/")}
            if "red" in files or needed - files:
                found.append(f"{commit} of {repo.name} is not sound")
            if commit not in passes:
                found.append(f"the check never passed on {commit} of {repo.name}")
    remote = soak.teammate.git("rev-list", "main").split()
    followed = [new for _, new, why in reflog(box, soak.shared, "main") if why.startswith("pdx:")]
    return found + [
        f"the remote lacks {each}, on the local trunk" for each in followed if each not in remote
    ]


def lost_or_doubled_changes(soak):
    box, found = soak.box, []
    for repo in (soak.shared, soak.solo):
        place, commits = home(soak, repo), landed(soak, repo)
        trailer = "--format=%(trailers:key=Pdx-Task,valueonly)"
        tasks = Counter(
            box.git(place, "log", "--no-walk", trailer, *commits).split() if commits else ()
        )
        files = box.git(place, "ls-tree", "-r", "--name-only", "main").split()
        for change in (each for each in soak.every_change if each.repo == repo):
            wanted = int(change.kind != "hopeless")
            there = int(f"changes/{change.number}" in files)
            if (tasks[change.land_id], there) != (wanted, wanted):
                found.append(
                    f"{change} landed {tasks[change.land_id]} times, and is there: {there}"
                )
    return found


def private_commits_that_left(soak):
    person, solo = soak.people
    objects = soak.teammate.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    found = [f"the remote has {each}" for each in person.commits.intersection(objects.split())]
    if soak.teammate.git("log", "--all", "--format=%H", "--", "mine"):
        found.append("the remote has the person's files")
    back = solo.amended_away.intersection(soak.box.git(solo.repo, "rev-list", "main").split())
    return found + [f"{each} was amended away, and is back" for each in back]


def other_refs_that_moved(soak):
    remote = soak.teammate.git("for-each-ref", "--format=%(refname)").split()
    found = [f"the remote has {ref}" for ref in remote if ref != "refs/heads/main"]
    ours = ("refs/heads/main", "refs/heads/pdx/", "refs/remotes/origin/main")
    for person in soak.people:
        listed = soak.box.git(person.repo, "for-each-ref", "--format=%(refname) %(objectname)")
        refs = dict(line.split() for line in listed.splitlines() if not line.startswith(ours))
        found += [
            f"{ref} of {person.repo.name} is not where the person left it"
            for ref in refs.keys() | person.refs.keys()
            if refs.get(ref) != person.refs.get(ref)
        ]
        found += [
            f"the box moved {ref} of {person.repo.name}"
            for ref in refs
            if ref.startswith("refs/heads/")
            and any(why.startswith("pdx:") for *_, why in reflog(soak.box, person.repo, ref))
        ]
    return found


def harm_to_the_persons_files(soak):
    box, found = soak.box, []
    for person in soak.people:
        repo = person.repo
        for name, branch in person.committed.items():
            if box.run("git", "show", f"{branch}:{name}", cwd=repo, check=False).stdout != name:
                found.append(f"{name} is not on {branch} of {repo.name}")
        for name, text in person.uncommitted.items():
            if not (repo / name).exists() or (repo / name).read_text() != text:
                found.append(f"{name} of {repo.name} is not as they left it")
        status = set(box.git(repo, "status", "--porcelain", "-uall").splitlines())
        if stray := status - {f"?? {name}" for name in person.uncommitted}:
            found.append(f"{repo.name} has changes that are not theirs: {sorted(stray)}")
        found += [f"{lock} is left" for lock in (repo / ".git").glob("*.lock")]
        for old, new, why in reflog(box, repo, "HEAD"):
            if why.startswith("commit"):
                names = box.git(repo, "diff", "--name-only", old, new).split()
                found += [
                    f"their commit {new} changed {n}" for n in names if not n.startswith("mine/")
                ]
    return found


def needless_alerts(soak):
    """The only causes that code cannot mend are a hopeless change and a red trunk."""
    wanted = Counter(
        f"Land: hopeless {c.number} failed" for c in soak.changes if c.kind == "hopeless"
    )
    wanted[f"origin/main fails its own check in {soak.shared}"] = soak.red_trunks
    raised = Counter(alert["title"] for alert in soak.box.alerts())
    return [
        f"{raised[title]} alerts, not {wanted[title]}: {title}"
        for title in raised.keys() | wanted.keys()
        if raised[title] != wanted[title]
    ]


def all_of(soak):
    return {
        "every commit that the box put on a trunk passed the check": unchecked_commits(soak),
        "each good change is there once": lost_or_doubled_changes(soak),
        "no private commit left, or came back": private_commits_that_left(soak),
        "no other ref moved": other_refs_that_moved(soak),
        "the person's files are intact": harm_to_the_persons_files(soak),
        "each cause raised one alert": needless_alerts(soak),
    }
