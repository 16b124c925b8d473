"""The proxy refuses when it is in doubt. It connects nowhere here."""

import json

import pytest

from pdx.gate.browsing.addresses import Address
from pdx.harness.browser.proxy import MOST_HOSTS, Proxy
from pdx.harness.hooks.events import decision


@pytest.mark.parametrize("hook", [["false"], ["echo", "{}"], ["/no/such/pdx"]])
def test_without_the_gate_only_loopback_is_open(hook):
    with Proxy(hook) as proxy:
        assert proxy.refusal(Address("shop.example", 443)) == "The gate could not decide."
        assert proxy.refusal(Address("localhost", 3000)) is None


def test_a_page_of_many_hosts_costs_the_gate_only_so_many_calls(tmp_path):
    script = 'echo >>"$1"; echo "$0"'
    hook = ["sh", "-c", script, json.dumps(decision(True, "")), str(tmp_path / "calls")]
    hosts = [Address(f"{number}.shop.example", 443) for number in range(2 * MOST_HOSTS)]
    with Proxy(hook) as proxy:
        refusals = [proxy.refusal(each) for each in hosts * 2]
        assert refusals.count(None) == 2 * MOST_HOSTS
        assert len((tmp_path / "calls").read_text()) == MOST_HOSTS
        proxy.forget()
        assert proxy.refusal(hosts[-1]) is None
