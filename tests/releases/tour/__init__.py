"""Uses every JSON command, socket message and route of a box, and notes the fields of each answer.

It goes through the public interface only, so it runs on any release. An answer is noted only
once the box has come to rest, so that the same code always gives the same list.
"""

from concurrent.futures import ThreadPoolExecutor

from tests.releases.promises import add_fields
from tests.releases.tour import closed_box, open_box, routes
from tests.releases.tour.notebook import Tour
from tests.support.services.discord_server import DiscordServer
from tests.support.services.webhook import webhook
from tests.support.warm import warm_server


def take(box, at_its_busiest=lambda: None):
    """Returns the fields. `at_its_busiest` is called while every table of the store has rows."""
    tour = Tour(box)
    closed_box.set_up(tour)
    with warm_server(box):
        closed_box.work_by_hand(tour)
    with DiscordServer() as discord, webhook() as hook, ThreadPoolExecutor() as background:
        try:
            open_box.start(tour, discord, hook)
            open_box.work_by_agents(tour, discord)
            open_box.use_sockets(tour)
            asking = open_box.ask_for_approvals(tour, background)
            open_box.stop_on_a_budget(tour)
            open_box.look(tour)
            routes.look_and_approve(tour, asking)
            open_box.pause(tour)
            at_its_busiest()
            open_box.wind_down(tour)
            routes.answer_alerts_and_a_change(tour)
            tour.call("pdx close --json")
        except BaseException:
            # A hook may still be waiting for its answer.
            box.destroy()
            raise
    closed_box.maintain(tour)
    return tour.fields


def demo_fields(answer):
    """Apart from the tour, since the install test has a demo's answer to check already."""
    fields = {}
    add_fields(fields, "pdx demo $", answer)
    return fields
