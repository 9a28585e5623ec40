"""Responses that were made elsewhere: tables, lm-eval samples and Inspect logs."""

from govern.harnesses.read import read_recorded, recorded_files

__all__ = ["read_recorded", "recorded_files"]
