"""`report --format html`, and the other ways to hand on a standing gate's result."""

import re

import pytest
from huggingface_hub import ModelCard

import govern
from govern.report.errata import errata_words
from tests.support import gates
from tests.support.browser import CHROMIUM, chromium
from tests.support.forgery import remove_records
from tests.support.format_1 import FORMAT_1
from tests.support.pages import Parsed
from tests.support.server import ChatServer
from tests.support.showcase import CANARY, HOSTILE, TYPED
from tests.support.studies import marked, outcome, questions, quiz, rule

STUDIES = "amended judged README draft piloted never-run unfinished withdrawn broken"


def page_of(lab, study, *options, **asked):
    """The file, once it is seen to stand alone and to say all that the text report warns of."""
    report = govern.report(lab.root, study, **asked)
    done = lab.govern("report", study, "--format", "html", *options)
    assert done.code == (report.verdict != "pass"), done.text
    page, ids = Parsed(done.out), re.findall(r' id="([^"]+)"', done.out)
    assert not {"script", "img", "iframe", "object"} & set(page.tags)
    assert (page.tags.count("h1"), len(ids)) == (1, len(set(ids)))
    assert set(page.links) <= {f"#{one}" for one in ids}
    said = [report.summary, report.assurance, *report.warnings, *errata_words(report.errata), *report.limits]
    assert [line for line in said if " ".join(line.split()) not in page.words] == []
    page.markup = done.out
    return page


def banner(page):
    return re.search(r'<div class="verdict (\w+)', page.markup)[1]


@pytest.mark.parametrize("study", STUDIES.split())
def test_a_study_in_any_state_is_one_file_with_no_prompt_or_private_path(shown, study):
    page = page_of(shown, study)
    assert (banner(page) == "pass") == (study == "amended")
    assert [one for one in (CANARY, TYPED, str(shown.home)) if one in page.markup] == []


def test_an_erratum_is_in_the_file(tmp_path):
    assert "Erratum" in page_of(FORMAT_1.finished_lab(tmp_path), "judged").words


def test_it_follows_the_attempt_the_files_and_the_state_of_the_clone(tmp_path):
    lab = quiz(tmp_path, {"new": marked("0" * 12)}, [rule(at_least=0.5)], attempts=2)
    outcome(lab)
    lab.write("first.jsonl", marked("0" * 12))
    lab.write("responses/new.jsonl", marked("1" * 12))
    lab.ok("run", "study")
    assert banner(page_of(lab, "study")) == "pass"
    assert banner(page_of(lab, "study", "--attempt", 1, attempt=1)) == "fail"
    for file, verdict in (("first.jsonl", "fail"), ("data/items.jsonl", "inconclusive")):
        path = lab.root / file
        assert banner(page_of(lab, "study", "--artifact", f"new={path}", artifacts={"new": path})) == verdict

    card = ModelCard(lab.govern("report", "study", "--format", "model-card", "--attempt", 1).out)
    assert [(one.metric_value, "verdict: fail" in one.metric_name) for one in card.data.eval_results] == [
        (0, True)
    ]
    assert (
        card.data["govern"]["fingerprint"] == govern.report(lab.root, "study", attempt=1).arms[0].fingerprint
    )

    lab.write("data/items.jsonl", questions(13))
    assert "data/items.jsonl has changed." in page_of(lab, "study").words
    assert "has changed since" in lab.ok("report", "study", "--format", "model-card").out

    remove_records(lab, 2, study="study")
    for name in ("html", "model-card"):
        done = lab.govern("report", "study", "--format", name)
        assert (done.code, "</html>" in done.out, "model-index" in done.out) == (3, False, False)


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    """A pass, an amendment, and then a fail."""
    with ChatServer(gates.by_name) as server:
        gates.serve(server, "good-1", "bad-2")
        lab = gates.gate_lab(tmp_path_factory.mktemp("gate"), server.url)
        lab.ok("freeze", gates.GATE)
        assert "no run yet" in page_of(lab, gates.GATE).words
        gates.run(lab, "one", "good-1")
        gates.grow(lab, questions(32))
        gates.run(lab, "two", "bad-2")
    return lab


def test_a_gates_file_has_its_runs_and_what_only_a_clone_knows(gate):
    page = page_of(gate.clone("shallow", "--depth", "1"), gates.GATE)
    assert banner(page) == "fail"
    assert "The trend" in page.words
    for words in ("shallow clone", "good-1", "The latest run, release.two", "The test set has changed."):
        assert words in page.words
    commands = re.findall(r"govern (verify \S+ --expect \w{64})", page.text)
    assert [command.split()[1] for command in commands] == ["release", "release.two"]
    for command in commands:
        gate.ok(*command.split())


def test_a_gates_card_is_about_one_candidate(gate):
    for study, model, other, code in (
        ("release", "bad-2", "good-1", 1),
        ("release.one", "good-1", "bad-2", 0),
    ):
        done = gate.govern("report", study, "--format", "model-card")
        card = ModelCard(done.out)
        assert (done.code, card.data.model_name, other in done.out) == (code, model, False)
        assert [one.metric_value for one in card.data.eval_results] == [1 / 8 if code else 1]
        assert card.data["govern"]["head"] == gate.report(card.data["govern"]["study"])["head"]


def test_a_gate_in_python(gate):
    pandas, report = pytest.importorskip("pandas"), govern.report(gate.root, gates.GATE)
    runs, trend = (pandas.DataFrame(report.table(name)) for name in ("runs", "trend"))
    assert runs[["verdict", "bound.candidate"]].values.tolist() == [["pass", "good-1"], ["fail", "bad-2"]]
    assert not {"rules", "metrics", "arms"} & set(runs.columns)
    assert trend[trend.arm == "candidate"].value.tolist() == [1, 1 / 8]
    assert {row["study"] for row in report.table("metrics") + report.table("rules")} == {"release.two"}
    assert all(words in Parsed(report._repr_html_()).words for words in ("FAIL", "good-1", "bad-2"))


@pytest.mark.browser
@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_in_a_browser_it_is_inert_accessible_and_fits_a_phone_and_paper(shown, gate, tmp_path):
    from axe_playwright_python.sync_playwright import Axe

    with chromium() as browser:
        page, asked = browser.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
        for lab, study in ((gate, gates.GATE), (shown, "README")):
            (file := tmp_path / f"{study}.html").write_text(
                lab.govern("report", study, "--format", "html").out
            )
            page.goto(file.as_uri())
            assert (asked.pop(), asked) == (file.as_uri(), [])
            for media, width in (("print", 718), ("screen", 375)):  # 718 is A4 without its margins.
                page.emulate_media(media=media)
                page.set_viewport_size({"width": width, "height": 700})
                assert page.evaluate("document.documentElement.scrollWidth") <= width, (study, media)
        assert page.locator("h1").inner_text() == HOSTILE
        faults = Axe().run(page).response["violations"]
        assert [one["id"] for one in faults if one["impact"] in ("serious", "critical")] == []
