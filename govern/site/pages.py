"""From evidence to the body of each page. Building and checking a copy share this."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from govern.audit.exposure import Footprint
from govern.core.digests import digest_value
from govern.core.evidence import Evidence
from govern.core.trust import Signers
from govern.report.build import build_report
from govern.site.front_page import front_page
from govern.site.glossary import explained
from govern.site.layout import study_folder, trend_page
from govern.site.listing import Listing
from govern.site.model_page import models_of
from govern.site.render import page_shortener, render
from govern.site.study_page import StudyPage
from govern.site.trend import in_pages, trends_of
from govern.site.trials import trials_of

SECTIONS = {
    "index": "Studies",
    "tested-models": "Models",
    "registry": "Tests and data",
    "exclusions": "What was left out",
    "policy": "Policy",
    "verify": "How to check",
}
_FROM_THE_LISTING = ("registry", "exclusions", "policy")


@dataclass(frozen=True)
class Page:
    path: str  # In the built site, without .html.
    label: str  # Its name in MkDocs's navigation. Themes print that as HTML, so it is never users' text.
    title: str
    body: str  # One block of HTML, which Markdown leaves as it is.

    @property
    def markdown(self) -> bytes:
        name = f"{self.path}.md"
        return f"---\n{mark_of(name)}\ntitle: {json.dumps(self.label)}\n---\n\n{self.body}".encode()


def mark_of(name: str) -> str:
    """The second line of a page. It names the file, so that a user's copy under another name is theirs."""
    return f"# `govern site` wrote {name}, and will replace it."


def pages_of(evidences: Sequence[Evidence], signers: Signers, listing: Listing) -> list[Page]:
    footprints = [Footprint.of(evidence.study, evidence.files) for evidence in evidences]
    broken = {footprint.study for footprint in footprints if not footprint.is_whole}
    drafts = {one.study: listing.drafts.get(one.study) for one in evidences if is_draft(one)}
    studies = [
        StudyPage(one, build_report(one, footprints), drafts.get(one.study), broken) for one in evidences
    ]
    # On the front page, so that a study cannot be cut out of it by hand.
    heads = digest_value({evidence.study: evidence.head for evidence in evidences})
    trials = {study.name: list(trials_of(study)) for study in studies}
    models = models_of(trial for group in trials.values() for trial in group)
    shorten = page_shortener(one.ledger for one in evidences)
    values = {
        "studies": studies,
        "by_name": {study.name: study for study in studies},
        "front": front_page(studies),
        "models": models,
        "last_trials": {
            name: [one for one in group if one.is_last_attempt] for name, group in trials.items()
        },
        "broken": [study.name for study in studies if study.report.state == "broken"],
        "listing": listing,
        "signers": signers,
        "heads": heads,
    }

    def page(path: str, label: str, title: str, template: str, **more: object) -> Page:
        body = render(f"{template}.html", path=path, label=label, **values, **more)
        return Page(path, label, title, explained(shorten(body)))

    pages = [
        page(path, label, label, "left_out" if listing.left_out and path in _FROM_THE_LISTING else path)
        for path, label in SECTIONS.items()
    ]
    for study in studies:
        pages.append(
            page(f"{study_folder(study.name)}/index", study.name, study.tab_title, "study", study=study)
        )
        parts = in_pages(trends_of(study.report)) if study.report.standing else []
        paths = [trend_page(study.name, number) for number in range(1, len(parts) + 1)]
        pages += [
            page(path, study.name, f"Trend: {study.title}", "gate", study=study, trends=trends, paths=paths)
            for path, trends in zip(paths, parts, strict=True)
        ]
    return pages + [page(one.path, one.identity.id, one.name, "model", model=one) for one in models.values()]


def is_draft(evidence: Evidence) -> bool:
    return evidence.ledger.in_force is None and not evidence.is_broken
