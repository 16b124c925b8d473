"""HTML. Every value is escaped, and Markdown is rendered with raw HTML and images off."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from pdx.domain.text import one_line, printable
from pdx.domain.times import span, stamp
from pdx.system import bundle
from pdx.system.masking import known
from pdx.views import pull_requests
from pdx.views.overview import lamps, phrases
from pdx.web import layout
from pdx.web.changes import lines, reading

# A page has its own h1 to h3.
_HEADINGS_START_AT = 4
_DIFF_HEADERS = ("+++ ", "--- ", "index ", "new file", "deleted file")


def page(name: str, **values: object) -> str:
    return printable(known.masked(_environment().get_template(f"{name}.html").render(values)))


# A live page is rendered again at each change, and its bodies stay the same.
@lru_cache(maxsize=128)
def markdown(text: str) -> Markup:
    parser = _parser()
    tokens = parser.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{_HEADINGS_START_AT + (token.tag > 'h2')}"
        # An inline style would break the content security policy.
        token.attrs.pop("style", None)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def with_code(text: str) -> Markup:
    """A sentence of the box's own, with what it puts in backticks set as code."""
    parts = re.split(r"`([^`]+)`", text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if n % 2 else part for n, part in enumerate(parts))


def diff_lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line with its kind. In a hunk, a changed line cannot pass for a header or context."""
    in_hunk = False
    for line in re.split("\r?\n", text.removesuffix("\n").removesuffix("\r")):
        if line.startswith(("diff ", "@@")):
            in_hunk = line.startswith("@@")
            yield "hunk" if in_hunk else "file", line
        elif not in_hunk and line.startswith(_DIFF_HEADERS):
            yield "meta", line
        else:
            yield {"+": "added", "-": "removed"}.get(line[:1], "same"), line


@cache
def _parser() -> MarkdownIt:
    # Alerts and agents put one command on each line.
    return MarkdownIt("js-default", {"breaks": True}).disable("image")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(lambda name: bundle.read("web", name)),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(markdown=markdown, with_code=with_code, diff_lines=diff_lines)
    environment.filters.update(span=span, stamp=stamp, cut=one_line)
    environment.filters.update(patch_page=lines.page, url_name=reading.url_name)
    environment.globals.update(phrases=phrases, lamp_names=lamps.NAMES, layout=layout)
    environment.globals.update(standing=pull_requests.standing)
    environment.tests.update(web_link=pull_requests.is_web_link)
    return environment
