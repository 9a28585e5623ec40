"""An arm is `recorded`, and `policy.imported` is false.

govern cannot know when recorded responses were made, or how many other sets were made and thrown away. Run
the arm through govern, as a `model` or a `url`.
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope


def check(scope: Scope) -> Iterator[Problem]:
    for path, _, arm in scope.arms():
        if arm.recorded and scope.policy and not scope.policy.imported:
            yield Problem(
                (*path, "recorded"),
                f"the arm `{path[-1]}` imports its responses, which the policy does not allow",
                "govern cannot know when they were made, or whether they are the best of several tries.",
                "Run the arm through govern, with `model` or `url`, or set `policy.imported: true`.",
            )
