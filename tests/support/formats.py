"""Every stored format, for the tests that hold today's code to all of them."""

from tests.support.format_1 import FORMAT_1
from tests.support.format_2 import FORMAT_2

FORMATS = [FORMAT_1, FORMAT_2]


def of_each(cases):
    """Parameters for a test: each format, with each case that `cases` gives for it."""
    return [(stored, case) for stored in FORMATS for case in cases(stored)]
