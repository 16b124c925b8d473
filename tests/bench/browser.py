"""Timing what a person sees. Each figure ends once Chromium has painted a frame."""

import shutil
import time

from tests.bench.figures import Figure
from tests.bench.timing import Broken

AVAILABLE = bool(shutil.which("chromium") or shutil.which("chromium-browser"))
MISSING = Figure("in a browser: not measured, since chromium is not on PATH")
# Resolves with the time of day at which the selector first matches on screen.
_WATCH = """selector => { window.painted = new Promise(resolve => {
    const look = () => document.querySelector(selector)
        && requestAnimationFrame(() => setTimeout(() => resolve(Date.now() / 1000)));
    if (!look()) new MutationObserver(look).observe(
        document, {subtree: true, childList: true, attributes: true});
    setTimeout(() => resolve(null), 60000);
}) }"""


def rest():
    """Let the page and the browser fall quiet, so that neither slows what is timed next."""
    time.sleep(0.3)


def watch(tab, selector):
    tab.evaluate(_WATCH, selector)


def painted(tab):
    if (moment := tab.evaluate("window.painted")) is None:
        raise Broken(f"{tab.url} never showed what was expected.")
    return moment


def load(tab, url, selector):
    began = time.time()
    tab.goto(url, wait_until="commit")
    watch(tab, selector)
    seconds = painted(tab) - began
    tab.wait_for_load_state()
    rest()
    return seconds
