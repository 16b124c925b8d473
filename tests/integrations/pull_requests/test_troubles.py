from pdx.forges.errors import Missing, RateLimited, Unreachable
from pdx.integrations.pull_requests.troubles import Trouble, lasting


def test_a_rate_limit_ends_its_own_sites_outage_and_nothing_else():
    outage = Trouble(Unreachable("Down", ""), "a", 0)
    others = [
        Trouble(RateLimited("Limited", "", 0), "a", 0),
        Trouble(Missing("Gone", ""), "a", 0),
        Trouble(Unreachable("Down", ""), "b", 0),
    ]
    assert lasting([outage]) == {outage.key}
    assert lasting([outage, *others]) == {each.key for each in others}
