"""Builds a scorer as an endpoint would, and scores single responses."""

from govern.core.format.registry import Endpoint
from govern.scorers.base import Case
from govern.scorers.catalogue import scorer_class
from govern.sources.item import Item


def endpoint(kind, *, templates=None, **keys):
    return Endpoint(
        title="Test", source="data", fields={}, scorer={"kind": kind, **keys}, templates=templates
    )


def scorer(kind, context=None, *, version=None, **keys):
    return scorer_class(kind, version)(endpoint(kind, **keys), context)


def item(id="1", group="", **fields):
    return Item(id, {"prompt": "Question?", **fields}, group)


def scored(scorer, item, text="", likelihoods=()):
    (only,) = scorer.score([Case(item, text, likelihoods)])
    return only
