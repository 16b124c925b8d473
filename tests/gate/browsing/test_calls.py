"""What the gate says of a browser's calls and connections. No address here is contacted."""

import pytest

from pdx.config.load import load
from pdx.domain.errors import ConfigError, Invalid
from pdx.gate.admission import admit_connection
from pdx.gate.browsing import addresses
from pdx.gate.browsing.calls import NAVIGATING
from pdx.store.records import runs
from pdx.store.supervision import approvals
from tests.gate.test_admission import admission as admission


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("localhost:3000/cart", None),
        ("HTTP://LocalHost./", None),
        ("http://app.localhost:5173", None),
        ("http://me:secret@127.9.9.9", None),
        ("http://[::1]:8000", None),
        ("http://[::ffff:7f00:1]", None),
        ("https://Shop.Example.:443/a?b#c", "shop.example"),
        ("shop.example:8443", "shop.example:8443"),
        ("http://localhost.shop.example", "localhost.shop.example"),
        ("http://127.0.0.1.shop.example", "127.0.0.1.shop.example"),
        ("http://localhost:80@shop.example", "shop.example"),
        ("http://shop.example#@localhost", "shop.example"),
        ("http://[::ffff:c000:207]", "192.0.2.7"),
        ("http://[2001:DB8:0::1]:81", "[2001:db8::1]:81"),
    ],
)
def test_a_host_has_one_spelling(url, host):
    address = addresses.parse(url)[1]
    assert (None if address.is_loopback else address.host) == host


@pytest.mark.parametrize(
    "url",
    [
        *("file:///notes.txt", "FILE:notes.txt", "view-source:http://localhost", "data:,hi"),
        *("javascript:1@localhost", "http://shop.example\\@localhost", "http://local\thost"),
        *("http://2130706433", "http://0x7f.1", "http://127.1", "http://0177.0.0.1", "http://.."),
        *("http://bücher.example", "http://%6cocalhost", "http://localhost:99999", "", None, 7),
    ],
)
def test_an_address_that_a_browser_might_read_otherwise_is_refused(url):
    with pytest.raises(Invalid, match=r"Give its name|only http and https"):
        addresses.parse(url)


def give_browser(admission, run):
    files = admission.box.paths.run_files(run.id)
    files.dir.mkdir(parents=True)
    files.browser.write_text("{}")


def connect(admission, host, run=None):
    config = load(admission.box.paths)
    return admit_connection(admission.driver.store, config, run or admission.run, host)


def test_an_approval_is_of_a_host_for_the_run_or_with_always_for_the_repo(admission):
    give_browser(admission, admission.run)
    admission.driver.add("execute", scope_id=admission.scope, title="Another")
    other = admission.do(runs.get, admission.driver.claim("execute", admission.scope)[0])
    give_browser(admission, other)
    assert admission.admit(tool=NAVIGATING, url="localhost:3000").allowed
    assert admission.admit(tool="mcp__pdx_browser__browser_file_upload", paths=[]).allowed
    assert not connect(admission, "shop.example").allowed
    assert admission.do(approvals.recent, 9) == []

    for host, always in (("shop.example", False), ("fonts.example", True)):
        call, request = admission.ask(tool=NAVIGATING, url=f"http://{host}/first")
        assert (request.rule, request.reason[-len(host) - 1 : -1]) == ("browse", host)
        admission.do(approvals.decide, request.id, approve=True, always=always)
        assert call.result().allowed
        assert admission.admit(tool=NAVIGATING, url=f"https://{host}/second", seconds=0).allowed
        assert connect(admission, host).allowed
        assert connect(admission, host, other).allowed == always
    for host in ("shop.example:81", "www.shop.example", "localhost/", "shop.example/"):
        assert not connect(admission, host).allowed


def test_a_rule_names_hosts_and_outranks_an_approval(admission, box):
    give_browser(admission, admission.run)
    call, request = admission.ask(tool=NAVIGATING, url="ads.shop.example")
    admission.do(approvals.decide, request.id, approve=True)
    assert call.result().allowed
    rules = [
        {"decision": "allow", "host": "*.Shop.example"},
        {"decision": "allow", "host": "[2001:db8::1]"},
        {"decision": "deny", "host": "ads.*", "reason": "No adverts."},
    ]
    box.write_config("supervisor.toml", {"gate": {"rules": rules}})
    assert admission.admit(tool=NAVIGATING, url="www.shop.example", seconds=0).allowed
    assert connect(admission, "cdn.shop.example").allowed
    assert connect(admission, "[2001:db8::1]").allowed
    assert "No adverts." in admission.admit(tool=NAVIGATING, url="ads.shop.example").reason
    assert "No adverts." in connect(admission, "ads.shop.example").reason

    box.write_config("supervisor.toml", {"gate": {"rules": [{"decision": "allow", "host": "*"}]}})
    assert not admission.admit("git push", seconds=0).allowed
    box.write_config("supervisor.toml", {"gate": {"rules": [rules[0] | {"host": "https://a.b/"}]}})
    with pytest.raises(ConfigError, match="no scheme or path"):
        load(box.paths)


def test_a_server_that_only_has_the_name_gets_nothing_unasked(admission):
    refusal = admission.admit(tool=NAVIGATING, url="localhost", seconds=0)
    assert "unknown-tool" in refusal.reason
