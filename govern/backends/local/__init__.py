"""Runs a model folder with transformers. Only `runner` may be imported without torch."""

from govern.backends.local.runner import LocalRunner

RUNNER = LocalRunner
