"""Running a sample again: the only check that catches a key holder who invents scores."""

from govern.audit.replay.study import replay_study

__all__ = ["replay_study"]
