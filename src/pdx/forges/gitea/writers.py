"""Who may write to a repo, for a login that is not its admin. Gitea tells only admins outright."""

from contextlib import suppress

from pdx.forges.api import Api
from pdx.forges.errors import Forbidden, Missing, Refused
from pdx.forges.gitea.shapes import Team
from pdx.forges.records import ForgeRepo
from pdx.forges.shapes import User


def includes(api: Api, repo: ForgeRepo, login: str) -> bool:
    # These are all who may write, and also the members of most teams that may only read.
    assignees = api.every(f"repos/{repo.slug}/assignees", User)
    if login.lower() not in {each.login.lower() for each in assignees}:
        return False
    try:
        teams = api.every(f"repos/{repo.slug}/teams", Team)
    except Refused:
        # A person owns the repo, so it has no teams.
        return True
    if all(team.writes_code for team in teams):
        return True
    membership = [(team.writes_code, _is_member(api, team, login)) for team in teams]
    if any(writes and is_member for writes, is_member in membership):
        return True
    if all(is_member is False for writes, is_member in membership if not writes):
        return True
    raise Forbidden(
        f"{repo.url} does not tell the box who may write to it",
        f"It cannot tell whether {login} may, since a team there may only read. Make the box's "
        "account an admin of the repo, or a member of the teams that may write.",
    )


def _is_member(api: Api, team: Team, login: str) -> bool | None:
    """None if the box may not know. It sees only into the teams that it is in."""
    with suppress(Forbidden, Missing):
        members = api.every(f"teams/{team.id}/members", User)
        return login.lower() in {each.login.lower() for each in members}
    return None
