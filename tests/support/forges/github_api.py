"""What the scripted GitHub answers, after GitHub's REST and GraphQL references.

It refuses any route, field or GraphQL name that is not written here.
"""

import json
import re
import tempfile
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.forges import graphql

JSON = {"Content-Type": "application/json; charset=utf-8"}
LOG_HOST = "logs.github.invalid"
ROUTES = []


class Failure(Exception):
    def __init__(self, status, message, **more):
        self.status, self.body = status, {"message": message, **more}


def answer(github, request, body):
    """The status, the headers and the content."""
    address = urlsplit(request.path)
    if request.headers["Host"] == LOG_HOST:
        _, owner, name, job = address.path.split("/")
        log = github.repos[f"{owner}/{name}"].logs[int(job)]
        return 200, {"Content-Type": "text/plain"}, log.encode()
    try:
        token = request.headers.get("Authorization", "").partition(" ")[2]
        login = next((x.login for x in github.people.values() if x.token == token), None)
        if login is None:
            raise Failure(401, "Bad credentials")
        query, fields = dict(parse_qsl(address.query)), json.loads(body or "{}")
        page, size = int(query.pop("page", 1)), min(int(query.pop("per_page", 30)), 100)
        found = _route(github, login, request.command, address.path, {**query, **fields})
    except Failure as failure:
        return failure.status, JSON, json.dumps(failure.body).encode()
    if isinstance(found, str):
        return 302, {"Location": found}, b""
    headers = dict(JSON)
    if isinstance(found, list | tuple):
        key, items = found if isinstance(found, tuple) else (None, found)
        if page * size < len(items):
            headers["Link"] = f'<https://api.github.com{address.path}?page={page + 1}>; rel="next"'
        found = items[(page - 1) * size : page * size]
        found = {"total_count": len(items), key: found} if key else found
    return 201 if request.command == "POST" and "data" not in found else 200, headers, _json(found)


def _json(value):
    return json.dumps(value, ensure_ascii=False).encode()


def _route(github, login, method, path, given):
    if (method, path) == ("GET", "/user"):
        return {"login": login}
    if (method, path) == ("POST", "/graphql"):
        return graphql.run(given["query"], given["variables"], _root(github))
    if (found := re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", path)) and found[1] in github.repos:
        for pattern, function in ROUTES:
            if parts := re.fullmatch(pattern, f"{method} {found[2]}"):
                args = [
                    int(x) if x.isdecimal() and len(x) < 40 else unquote(x) for x in parts.groups()
                ]
                try:
                    return function(github.repos[found[1]], login, *args, **given)
                except KeyError:
                    break
    raise Failure(404, "Not Found")


def route(pattern):
    return lambda function: ROUTES.append((pattern, function))


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def add_item(repo, login, title, body, **more):
    number = len(repo.items) + 1
    repo.items[number] = {
        "number": number,
        "title": title,
        "body": body or None,
        "user": {"login": login},
        "state": "open",
        "updated_at": _now(),
        "labels": [],
        "events": [],
        "comments": [],
        **more,
    }
    return repo.items[number]


def add_comment(repo, number, login, body):
    item, new = repo.items[number], next(repo.server.ids)
    url = f"{repo.url}/issues/{number}#issuecomment-{new}"
    item["comments"].append({"id": new, "user": {"login": login}, "body": body, "html_url": url})
    item["updated_at"] = _now()
    return item["comments"][-1]


def add_event(repo, number, event, name, login):
    item, label = repo.items[number], {"name": name}
    item["events"].append({"event": event, "actor": {"login": login}, "label": label})
    item["labels"] = [x for x in item["labels"] if x != label] + [label] * (event == "labeled")
    item["updated_at"] = _now()


def add_review(repo, number, login, state, body, lines):
    item, new, user = repo.items[number], next(repo.server.ids), {"login": login}
    url = f"{repo.url}/pull/{number}#pullrequestreview-{new}"
    review = {"id": new, "user": user, "state": state, "body": body, "html_url": url}
    item["reviews"].append({**review, "commit_id": _head(item)})
    for line in lines:
        own = {"id": next(repo.server.ids), "pull_request_review_id": new, "user": user}
        place = {"side": "RIGHT", "subject_type": "line", "original_line": line["line"]}
        item["lines"].append({**line, **place, **own})
    item["updated_at"] = _now()
    return new


def _tip(repo, branch):
    loose = repo.bare / "refs/heads" / branch
    return loose.read_text().strip() if loose.is_file() else repo.tip(branch)


def _head(item):
    if item["state"] == "open":
        item["sha"] = _tip(item["source"], item["branch"]) or item["sha"]
    return item["sha"]


def _trial(repo, item, *flags):
    """A clone in which the pull request is being merged, or None if it conflicts."""
    work = tempfile.mkdtemp(dir=repo.scratch)
    repo.git(work, "clone", "-q", "--branch", item["base"], repo.bare, ".")
    repo.git(work, "fetch", "-q", item["source"].bare, item["branch"])
    try:
        repo.git(work, "merge", "-q", "--no-commit", *flags, "FETCH_HEAD")
    except AssertionError:
        return None
    return work


def _is_mergeable(repo, item):
    if item["state"] != "open":
        return None
    pair = (_tip(repo, item["base"]), _head(item))
    if pair not in item["trials"]:
        item["trials"][pair] = _trial(repo, item, "--no-ff") is not None
    return item["trials"][pair]


def _states(repo, commit):
    """Of each status and check run, in the words of a status."""
    states = {name: each["state"] for name, each in repo.statuses.get(commit, {}).items()}
    for name, run in repo.check_runs.get(commit, {}).items():
        passed = run["conclusion"] in ("success", "neutral", "skipped")
        states[name] = "success" if passed else "failure" if run["conclusion"] else "pending"
    return states


def _verdicts(repo, item):
    counted = (x for x in item["reviews"] if x["state"] != "COMMENTED")
    last = {each["user"]["login"]: each["state"] for each in counted}
    return [state for login, state in last.items() if login in repo.rights]


def _merge_state(repo, item):
    states, verdicts = _states(repo, _head(item)), _verdicts(repo, item)
    if not _is_mergeable(repo, item):
        return "dirty" if item["state"] == "open" else "unknown"
    if item["draft"]:
        return "draft"
    if rules := repo.rules:
        lacking = ("rev-list", "-1", f"{_head(item)}..{item['base']}")
        if rules["up_to_date"] and repo.git(repo.bare, *lacking):
            return "behind"
        is_checked = all(states.get(name) == "success" for name in rules["checks"])
        is_approved = verdicts.count("APPROVED") >= rules["approvals"]
        if not is_checked or not is_approved or "CHANGES_REQUESTED" in verdicts:
            return "blocked"
    return "clean" if set(states.values()) <= {"success"} else "unstable"


def merge(repo, item, method):
    _head(item)
    work = _trial(repo, item, "--no-ff" if method == "merge" else "--squash")
    repo.git(work, "commit", "-qm", f"{item['title']} (#{item['number']})")
    repo.git(repo.bare, "fetch", "-q", work, f"{item['base']}:{item['base']}")
    item.update(state="closed", merged_at=_now(), merged_as=_tip(repo, item["base"]))
    for number in re.findall(r"(?i)\bcloses #(\d+)", item["body"] or ""):
        repo.items[int(number)]["state"] = "closed"


def pull(repo, item, listed=False):
    def side(place, ref, sha):
        label = f"{place.slug.partition('/')[0]}:{ref}"
        return {"label": label, "ref": ref, "sha": sha, "repo": {"full_name": place.slug}}

    shown = ("number", "state", "title", "body", "user", "draft", "updated_at", "merged_at")
    found = {name: item[name] for name in shown} | {
        "html_url": f"{repo.url}/pull/{item['number']}",
        "head": side(item["source"], item["branch"], _head(item)),
        "base": side(repo, item["base"], _tip(repo, item["base"])),
        # That of a trial merge, until it is merged.
        "merge_commit_sha": item["merged_as"] or "f" * 40,
    }
    if listed:
        return found
    merging = {"mergeable": _is_mergeable(repo, item), "mergeable_state": _merge_state(repo, item)}
    counts = {"comments": len(item["comments"]), "review_comments": len(item["lines"])}
    return found | merging | counts | {"merged": bool(item["merged_at"])}


def _pulls(repo):
    return {number: each for number, each in repo.items.items() if "source" in each}


@route("GET ")
def _(repo, login):
    found = {"full_name": repo.slug, "default_branch": "main"}
    found["permissions"] = {"pull": True, "push": login in repo.rights}
    if login in repo.rights:
        found |= {
            "allow_merge_commit": True,
            "allow_squash_merge": True,
            "allow_rebase_merge": False,
        }
    return found | ({"parent": {"full_name": repo.parent}} if repo.parent else {})


@route("GET /branches/(.+)")
def _(repo, login, branch):
    if not _tip(repo, branch):
        raise Failure(404, "Branch not found")
    return {"name": branch, "protected": bool(repo.rules) and branch == "main"}


@route("GET /collaborators/([^/]+)/permission")
def _(repo, login, name):
    if login not in repo.rights:
        raise Failure(403, "Must have push access to view collaborator permission.")
    if name not in repo.server.people:
        raise Failure(404, f"{name} is not a user")
    return {"permission": repo.rights.get(name, "read"), "user": {"login": name}}


@route("GET /pulls")
def _(repo, login, state, head, base):
    found = [pull(repo, each, listed=True) for each in reversed(_pulls(repo).values())]
    wanted = (state, head, base)
    return [x for x in found if (x["state"], x["head"]["label"], x["base"]["ref"]) == wanted]


@route("POST /pulls")
def _(repo, login, title, head, base, body, draft):
    owner, _, branch = head.rpartition(":")
    source = repo.server.repos.get(f"{owner}/{repo.slug.partition('/')[2]}") if owner else repo
    if not source or not (sha := _tip(source, branch)):
        raise Failure(422, "Validation Failed", errors=[{"field": "head", "code": "invalid"}])
    own = {"source": source, "branch": branch, "base": base, "state": "open"}
    if any(own.items() <= each.items() for each in repo.items.values()):
        said = f"A pull request already exists for {head}."
        raise Failure(422, "Validation Failed", errors=[{"code": "custom", "message": said}])
    own |= {"sha": sha, "draft": draft, "merged_at": None, "merged_as": None}
    return pull(repo, add_item(repo, login, title, body, **own, reviews=[], lines=[], trials={}))


@route(r"GET /pulls/(\d+)")
def _(repo, login, number):
    return pull(repo, _pulls(repo)[number])


@route(r"PATCH /pulls/(\d+)")
def _(repo, login, number, body=None, state=None):
    item = _pulls(repo)[number]
    item.update(body=body or item["body"], state=state or item["state"], updated_at=_now())
    return pull(repo, item)


@route(r"PUT /pulls/(\d+)/merge")
def _(repo, login, number, sha, merge_method):
    item = _pulls(repo)[number]
    # Unless the rules say otherwise, they do not bind an admin.
    allowed = ("clean", "unstable", *["blocked"] * (repo.rights[login] == "admin"))
    if _merge_state(repo, item) not in allowed:
        raise Failure(405, "Pull Request is not mergeable")
    if sha != _head(item):
        raise Failure(409, "Head branch was modified. Review and try the merge again.")
    merge(repo, item, merge_method)
    return {"sha": item["merged_as"], "merged": True}


@route(r"GET /pulls/(\d+)/reviews")
def _(repo, login, number):
    return repo.items[number]["reviews"]


@route(r"GET /pulls/(\d+)/comments")
def _(repo, login, number):
    return repo.items[number]["lines"]


@route(r"POST /pulls/(\d+)/comments/(\d+)/replies")
def _(repo, login, number, first, body):
    lines = repo.items[number]["lines"]
    to = {each["id"]: each for each in lines if "in_reply_to_id" not in each}[first]
    add_review(
        repo, number, login, "COMMENTED", "", [{**to, "body": body, "in_reply_to_id": first}]
    )
    return lines[-1]


@route(r"GET /commits/(\w+)/status")
def _(repo, login, commit):
    return "statuses", list(repo.statuses.get(commit, {}).values())


@route(r"GET /commits/(\w+)/check-runs")
def _(repo, login, commit):
    return "check_runs", list(repo.check_runs.get(commit, {}).values())


@route(r"GET /actions/jobs/(\d+)/logs")
def _(repo, login, job):
    if not repo.logs[job]:
        raise Failure(410, "Gone")
    return f"https://{LOG_HOST}/{repo.slug}/{job}"


@route("GET /issues")
def _(repo, login, state, labels=None):
    shown = ("number", "title", "body", "user", "labels", "updated_at")
    return [
        {name: each[name] for name in shown}
        | {"html_url": f"{repo.url}/issues/{each['number']}"}
        | ({"pull_request": {"merged_at": None}} if "source" in each else {})
        for each in reversed(repo.items.values())
        if each["state"] == state and (not labels or {"name": labels} in each["labels"])
    ]


@route(r"GET /issues/(\d+)/(comments|events)")
def _(repo, login, number, which):
    return repo.items[number][which]


@route(r"POST /issues/(\d+)/comments")
def _(repo, login, number, body):
    return add_comment(repo, number, login, body)


def _root(github):
    def repository(owner, name):
        if not (repo := github.repos.get(f"{owner}/{name}")):
            raise graphql.NotFound(f"Could not resolve to a Repository with the name '{name}'.")
        return {"pullRequest": lambda number: _node(repo, number)}

    return {"repository": repository}


def _node(repo, number):
    if not (item := _pulls(repo).get(number)):
        raise graphql.NotFound(f"Could not resolve to a PullRequest with the number of {number}.")
    states, verdicts = set(_states(repo, _head(item)).values()), _verdicts(repo, item)
    worst = next((x for x in ("error", "failure", "pending", "success") if x in states), None)
    commit = {"oid": item["sha"], "statusCheckRollup": worst and {"state": worst.upper()}}
    decision = next((x for x in ("CHANGES_REQUESTED", "APPROVED") if x in verdicts), None)
    if not decision and repo.rules and repo.rules["approvals"]:
        decision = "REVIEW_REQUIRED"

    def reviews(states=None, author=None, last=0):
        found = [x for x in item["reviews"] if not states or x["state"] in states]
        logins = [x["user"]["login"] for x in found if author in (None, x["user"]["login"])]
        nodes = [{"authorCanPushToRepository": each in repo.rights} for each in logins]
        return {"totalCount": len(nodes), "nodes": nodes[-last:]}

    return {
        "number": number,
        "url": f"{repo.url}/pull/{number}",
        "state": "MERGED" if item["merged_at"] else item["state"].upper(),
        "title": item["title"],
        "author": item["user"],
        "isDraft": item["draft"],
        "baseRefName": item["base"],
        "headRefName": item["branch"],
        "headRefOid": item["sha"],
        "isCrossRepository": item["source"] is not repo,
        "headRepository": {"nameWithOwner": item["source"].slug},
        "mergeable": {True: "MERGEABLE", False: "CONFLICTING", None: "UNKNOWN"}[
            _is_mergeable(repo, item)
        ],
        "mergeCommit": item["merged_as"] and {"oid": item["merged_as"]},
        "updatedAt": item["updated_at"],
        "reviewDecision": decision,
        "reviews": reviews,
        "comments": {"totalCount": len(item["comments"])},
        "commits": lambda last: {"nodes": [{"commit": commit}]},
    }
