"""Decide before you look, and let anyone check that you did.

The names below are the public Python API, and nothing else is. Each is imported when it is first used,
so that the pre-commit hook starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from govern.version import __version__

if TYPE_CHECKING:
    from govern.publish.published import verify_site
    from govern.publish.site import build_site
    from govern.runners.base import Failure, Request, Response, Runner
    from govern.scorers.base import Case, Scored, Scorer
    from govern.spec.metric import Metric
    from govern.spec.workspace import Workspace
    from govern.study.declare import amend, freeze
    from govern.study.init import init
    from govern.study.items import items
    from govern.study.job.packing import work
    from govern.study.new import new
    from govern.study.pilot import pilot
    from govern.study.pin import pin
    from govern.study.report import Report, report
    from govern.study.run import collect, pack, run
    from govern.study.show import show
    from govern.study.validate import validate
    from govern.study.verify import Verification, verify
    from govern.study.withdraw import withdraw
    from govern.study.witness import witness
    from govern.support.errors import EvidenceError, GovernError, InvalidError
    from govern.support.findings import Finding

_HOMES = {
    "spec.workspace": ("Workspace",),
    "support.errors": ("EvidenceError", "GovernError", "InvalidError"),
    "support.findings": ("Finding",),
    "study.init": ("init",),
    "study.pin": ("pin",),
    "study.validate": ("validate",),
    "study.new": ("new",),
    "study.pilot": ("pilot",),
    "study.declare": ("amend", "freeze"),
    "study.withdraw": ("withdraw",),
    "study.witness": ("witness",),
    "study.run": ("collect", "pack", "run"),
    "study.job.packing": ("work",),
    "study.items": ("items",),
    "study.show": ("show",),
    "study.report": ("Report", "report"),
    "study.verify": ("Verification", "verify"),
    "publish.site": ("build_site",),
    "publish.published": ("verify_site",),
    "scorers.base": ("Case", "Scored", "Scorer"),
    "spec.metric": ("Metric",),
    "runners.base": ("Failure", "Request", "Response", "Runner"),
}

__all__ = [
    "Case",
    "EvidenceError",
    "Failure",
    "Finding",
    "GovernError",
    "InvalidError",
    "Metric",
    "Report",
    "Request",
    "Response",
    "Runner",
    "Scored",
    "Scorer",
    "Verification",
    "Workspace",
    "__version__",
    "amend",
    "build_site",
    "collect",
    "freeze",
    "init",
    "items",
    "new",
    "pack",
    "pilot",
    "pin",
    "report",
    "run",
    "show",
    "validate",
    "verify",
    "verify_site",
    "withdraw",
    "witness",
    "work",
]


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"govern.{module}"), name)
    raise AttributeError(f"module 'govern' has no attribute {name!r}")
