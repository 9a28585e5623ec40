"""Users' text through real Markdown, in the dialects of MkDocs and of GitHub."""

import markdown
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from govern.report.formats.markup import escaped, table
from govern.support.terminal import printable
from tests.support.pages import Parsed

PIECES = [
    *"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ \t\n\r1a",
    "    ",
    "---",
    "1. ",
    "&amp;",
    "<b>",
    "www.a.org",
    "\u2028",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=12).map("".join)
RENDERERS = {
    "python": markdown.Markdown(extensions=["extra", "admonition"]).convert,
    "commonmark": MarkdownIt("commonmark").enable(["table", "strikethrough"]).render,
}


@pytest.mark.parametrize("dialect", RENDERERS)
@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS)
@example("<notes>x < y</notes> <!-- aside --> **stars** [bold]a|b")
def test_text_stays_text_in_a_paragraph_a_heading_a_list_and_a_cell(dialect, text):
    words, cell = printable(text).split(), escaped(text)
    for source, tags, others in (
        (
            (cell, ["p"], []),
            (f"## {cell}", ["h2"], []),
            (f"- {cell}", ["ul", "li"], []),
            (
                table(["A", "B"], [["x", cell]]),
                ["table", "thead", "tr", "th", "th", "tbody", "tr", "td", "td"],
                ["A", "B", "x"],
            ),
        )
        if words
        else ()
    ):
        page = Parsed(RENDERERS[dialect](source))
        assert [tag for tag in page.tags if tag != "br"] == tags
        assert page.text.split() == [*others, *words]
