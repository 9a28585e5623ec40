"""A study's page as one file that stands alone: it has no script, fetches nothing and links nowhere else."""

import re
from collections.abc import Collection

from markupsafe import Markup

from govern.report.read import Reported
from govern.site.glossary import explained
from govern.site.render import page_shortener, render
from govern.site.study_page import StudyPage
from govern.version import __version__

# Values are escaped before they reach a page, so every match is a tag that a template wrote.
_LINK = re.compile(r'<a\s[^>]*?href="([^"]*)"[^>]*>(.*?)</a>', re.DOTALL)
_ID = re.compile(r'<[^>]*\sid="([^"]*)"')


def single_page(found: Reported, broken: Collection[str]) -> str:
    """`broken` are the workspace's studies whose records are not whole."""
    shown = found.latest or found
    # A gate's report has the figures of its latest run, so the page is that run's, after the gate's trend.
    report = found.report.model_copy(update={"study": shown.report.study, "head": shown.report.head})
    gate = found.evidence if found.latest else None
    study = StudyPage(shown.evidence, report, None, broken, gate)
    heads = {one.report.study: one.report.head for one in (found, shown)}
    runs = found.evidence.family.runs.values() if found.evidence.family else ()
    shorten = page_shortener(one.ledger for one in (found.evidence, *runs))
    body = render("study.html", study=study, single_file=True, heads=heads)
    body = explained(shorten(body))
    page = render("single_page.html", title=study.title, body=Markup(body), version=__version__)
    ids = {f"#{one}" for one in _ID.findall(page)}
    return _LINK.sub(lambda link: link[0] if link[1] in ids else link[2], page)
