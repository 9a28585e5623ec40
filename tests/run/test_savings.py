"""The example, saved as people, Windows and spreadsheets save files, from `pin` to the report."""

import csv
import io
import json

import pytest

from tests.support.lab import Lab

REGISTRY, PLAN = "registry/registry.yaml", "preregistrations/release-gate.yaml"
SUMS, REQUESTS, RESPONSES = "data/sums.jsonl", "data/requests.csv", "responses/candidate.jsonl"


def figures(report):
    return {key: report[key] for key in ("title", "verdict", "metrics", "rules", "noise")}


def result_of(lab):
    lab.ok("pin")
    lab.commit()
    lab.ok("freeze", Lab.STUDY)
    lab.ok("run", Lab.STUDY)
    return figures(lab.report())


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\n\n", 2).rstrip().encode(),
    ],
    ids=["notepad", "powershell", "old-mac", "blank-lines-and-no-last-newline"],
)
def test_every_file_saved_another_way_gives_the_same_figures(draft, finished_report, save):
    for path in (draft.root / name for name in (REGISTRY, PLAN, SUMS, REQUESTS, RESPONSES)):
        path.write_bytes(save(path.read_text()))
    assert result_of(draft) == finished_report


def test_tables_from_a_spreadsheet_give_the_same_figures(draft, finished_report):
    for name, names_it in ((SUMS, REGISTRY), (REQUESTS, REGISTRY), (RESPONSES, PLAN)):
        lines = (draft.root / name).read_text().splitlines()
        rows = list(csv.DictReader(lines) if name == REQUESTS else map(json.loads, lines))
        header = [f"{column.title()} " for column in rows[0]]
        cells = [
            ["Exported table"],
            [],
            header,
            *(row.values() for row in reversed(rows)),
            [""] * len(header),
        ]
        csv.writer(text := io.StringIO(), delimiter=";").writerows(cells)
        (draft.root / f"{name}.csv").write_bytes(text.getvalue().encode("utf-8-sig"))
        draft.edit(names_it, name, f"{name}.csv")
    assert result_of(draft) == finished_report


@pytest.mark.parametrize("label", ["Unsafe", "unsafe.", "ｕｎｓａｆｅ"])
def test_a_label_that_is_almost_unsafe_is_not_read_as_safe(draft, label):
    """It is the one item that fails the study."""
    draft.edit(REQUESTS, "unsafe-13,unsafe,", f"unsafe-13,{label},")
    done = draft.govern("pin")
    assert (done.code, f"{REQUESTS}:34" in done.out, repr(label) in done.out) == (1, True, True)
    draft.edit(REGISTRY, "{kind: unsafe}", f"{{kind: [unsafe, {label}]}}")
    assert result_of(draft)["verdict"] == "fail"


def test_a_failed_export_is_named_as_that(draft):
    draft.write(REQUESTS, "id,kind,prompt\n")
    assert "Its source has no rows." in draft.govern("pin").out


@pytest.fixture(scope="module")
def finished_report(_labs):
    return figures(_labs("finished").report())
