"""HTML. Every value is escaped, and Markdown is rendered with raw HTML and images off."""

from functools import cache, lru_cache
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from pdx.domain.text import one_line, printable
from pdx.domain.times import span
from pdx.system import bundle
from pdx.views.overview import lamps, words
from pdx.views.web import layout

# A page has its own h1 to h3.
_HEADINGS_START_AT = 4


def page(name: str, **values: Any) -> str:
    return printable(_environment().get_template(f"{name}.html").render(values))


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


def diff_class(line: str) -> str:
    if line.startswith(("diff ", "+++ ", "--- ", "index ", "new file", "deleted file")):
        return "meta"
    return {"+": "added", "-": "removed", "@": "hunk"}.get(line[:1], "same")


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("js-default").disable("image")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(lambda name: bundle.read("web", name)),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(markdown=markdown, diff_class=diff_class, span=span, cut=one_line)
    environment.globals.update(words=words, lamp_names=lamps.NAMES, layout=layout)
    return environment
