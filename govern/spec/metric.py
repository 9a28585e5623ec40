"""Plugins written for release 0.1 import these names from here."""

from govern.core.format.metric import Metric, MetricKind

__all__ = ["Metric", "MetricKind"]
