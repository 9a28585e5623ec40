"""Warning. An endpoint's prompts have nearly the words of another endpoint's, or of training data.

Nearly means a word Jaccard of `policy.near_overlap` or more. Paraphrases count twice as copies do, but short
prompts from one template can match and still ask different things, so read them first. Endpoints that
`same_items_as` links are left alone.
"""

from collections.abc import Iterator

from govern.checks.exclusion import shared_rows, which_rows
from govern.checks.problem import Problem
from govern.checks.scope import Scope


def check(scope: Scope) -> Iterator[Problem]:
    for overlap in scope.overlaps("near-overlap"):
        yield Problem(
            ("endpoints", overlap.endpoint, "source"),
            f"`{overlap.other}` has nearly the words of {shared_rows(overlap)} ({which_rows(overlap)})",
            "If they are paraphrases, they are not separate evidence.",
            "Read them; registry/lock/ has all their ids. Leave out any that ask the same thing with "
            "`exclude: [{where: {COLUMN: [VALUES]}, rows: N, reason: TEXT}]`.",
            "warning",
        )
