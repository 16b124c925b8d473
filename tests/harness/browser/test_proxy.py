"""The proxy refuses when it is in doubt. It connects only to the test's own socket."""

import json
import socket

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


def test_a_host_that_has_since_been_reached_is_not_reported():
    with Proxy(["false"]) as proxy, socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        port = server.getsockname()[1]

        def is_reached():
            with socket.create_connection(proxy.server_address) as browser:
                browser.sendall(b"\5\1\0" + b"\5\1\0\3\x09127.0.0.1" + port.to_bytes(2))
                proxy.handle_request()
                return browser.recv(12, socket.MSG_WAITALL)[3] == 0

        assert not is_reached()
        assert "Cannot connect" in proxy.failures()[f"127.0.0.1:{port}"]
        assert not is_reached()
        server.listen()
        assert is_reached()
        assert proxy.failures() == {}
