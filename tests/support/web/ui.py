"""`pdx ui` in a scratch box, and a browser to look at it."""

import http.client
import json
import os
import shutil
import subprocess
from contextlib import closing, contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest


class Server:
    def __init__(self, process, url=None):
        self.process = process
        self.url = url or process.stdout.readline().strip()
        assert self.url.startswith("http://"), process.communicate()
        parts = urlsplit(self.url)
        self.host, self.token = parts.netloc, parse_qs(parts.query)["token"][0]

    def path(self, path, **query):
        return f"{path}?{urlencode({'token': self.token, **query})}"

    def link(self, path, **query):
        return f"http://{self.host}{self.path(path, **query)}"

    def connection(self):
        return http.client.HTTPConnection(self.host, timeout=90)

    def ask(self, path, body=None, headers=None, **query):
        """GET, or with a body POST. Returns the response, with its `text` read."""
        with closing(self.connection()) as connection:
            sent = body if body is None or isinstance(body, str) else json.dumps(body)
            method = "GET" if body is None else "POST"
            connection.request(method, self.path(path, **query), sent, headers or {})
            response = connection.getresponse()
            response.text = response.read().decode()
        return response

    def json(self, path, body=None, **query):
        return json.loads(self.ask(path, body, **query).text)


@contextmanager
def serving(box, *flags, runner=()):
    argv = [*runner, "pdx", "ui", *(flags or ["--no-open"])]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, env=box.env, cwd=box.root, **pipes) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        give_up = pytest.fail if os.environ.get("PDX_REQUIRE_TOOLS") == "1" else pytest.skip
        give_up("chromium is not on PATH. On Debian: apt-get install chromium")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program)) as browser,
    ):
        yield browser
