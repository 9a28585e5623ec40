"""How to use what release 0.1.0 wrote, in `tests/format-1/`."""

from tests.support.stored import StoredFormat

FORMAT_1 = StoredFormat(
    number=1,
    states={
        "draft": "draft",
        "frozen": "frozen",
        "interrupted": "unfinished",
        "packed": "unfinished",
        "worked": "unfinished",
        "finished": "finished",
    },
    to_finish={
        "frozen": ["run frozen"],
        "interrupted": ["run interrupted"],
        "packed": ["work ../jobs/packed", "run packed --collect ../jobs/packed"],
        "worked": ["run worked --collect ../jobs/worked"],
    },
    json_of_finished={
        "report": ["report witnessed", "report judged", "report weighed"],
        "status": ["status"],
        "verify": ["verify witnessed"],
    },
    json_of_in_progress={
        "verify --replay": ["verify finished --replay 2 --seed 1"],
        "run --collect": ["run worked --collect ../jobs/worked"],
        "run": ["run frozen"],
        "show": ["show frozen", "show frozen --text", "show frozen --flips"],
        "pilot": ["pilot draft --items 4"],
        "power": ["power draft", "power --items 50", "power --rate 0.8 --difference 0.02"],
    },
    published=["acknowledged", "draft", "judged", "unfinished", "weighed", "withdrawn", "witnessed"],
)
