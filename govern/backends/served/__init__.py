"""Arms behind an OpenAI-compatible server."""

from govern.backends.served.runner import ServedRunner

RUNNER = ServedRunner

__all__ = ["RUNNER", "ServedRunner"]
