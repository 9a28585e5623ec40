"""Jinja, set up so that no value can be anything but text."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from govern.core.digests import digest_text
from govern.core.state import Ledger
from govern.report.formats.sections import chances_words, methods_words
from govern.report.formats.trend import break_words
from govern.report.looks import stage_words
from govern.report.outside_paths import Shorten, shortener
from govern.report.reasons import sentence
from govern.report.roles import arm_judged, baselines_of
from govern.report.wording import estimate_words, level_words
from govern.site import exclusions_page, figures, layout, meanings, plots
from govern.site.badges import rule_badge, run_badge
from govern.site.front_page import tally
from govern.site.trend import bound_name, trends_of
from govern.site.withheld import WITHHELD, pairs_words, selector_words, settings_words
from govern.support.terminal import printable
from govern.support.wording import counted, listed

# A page is also a Markdown file, which a MkDocs plugin may read as Jinja, and which ends at its blank lines.
_ENTITIES = {ord(character): f"&#{ord(character)};" for character in "{}\n\t"}
_TEXT = re.compile(r"(?<=>)[^<]+")  # Values are escaped, so every < begins a tag.


def render(template: str, **values: Any) -> str:
    text = _environment().get_template(template).render(**values)
    return "".join(f"{line.strip(' ')}\n" for line in text.split("\n") if line.strip(" "))


def page_shortener(ledgers: Iterable[Ledger]) -> Shorten:
    """Many sentences can quote an outside path, so it is cut in the finished page. Links stay whole."""
    shorten = shortener(ledgers, as_html)
    return lambda body: body if shorten(body) == body else _TEXT.sub(lambda text: shorten(text[0]), body)


def _as_text(value: object) -> Markup:
    return value if isinstance(value, Markup) else as_html(str(value))


@lru_cache(maxsize=10_000)  # Most values recur from page to page.
def as_html(text: str) -> Markup:
    return Markup(str(escape(printable(text))).translate(_ENTITIES))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        auto_reload=False,
    )
    environment.globals |= {
        "plots": plots,
        "figures": figures,
        "estimate_words": estimate_words,
        "layout": layout,
        "single_file": False,  # True for a page that stands alone, with no site around it.
        "exclusions_page": exclusions_page,
        "WITHHELD": WITHHELD,
        "measures": meanings.MEASURES,
        "confusion_words": meanings.confusion_words,
        "methods_words": methods_words,
        "chances_words": chances_words,
        "level_words": level_words,
        "stage_words": stage_words,
        "break_words": break_words,
        "arm_judged": arm_judged,
        "baselines_of": baselines_of,
        "bound_name": bound_name,
        "trends_of": trends_of,
        "tally": tally,
        "rule_badge": rule_badge,
    }
    environment.filters |= {
        "counted": counted,
        "sentence": sentence,
        "run_badge": run_badge,
        "listed": lambda words: listed(list(words)),
        "thousands": "{:,}".format,
        "utc": lambda time: f"{time[:10]} {time[11:19]} UTC",
        "link": lambda path: quote(path, errors="replace"),
        "sha256": digest_text,
        "settings": settings_words,
        "selector": selector_words,
        "pairs": pairs_words,
    }
    return environment
