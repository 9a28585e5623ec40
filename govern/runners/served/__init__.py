"""Arms behind an OpenAI-compatible server."""

from govern.runners.served.runner import ServedRunner

RUNNER = ServedRunner

__all__ = ["RUNNER", "ServedRunner"]
