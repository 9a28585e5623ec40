"""Plugins written for release 0.1 import these names from here."""

from govern.backends.base import Failure, Generate, Key, Likelihood, Request, Response, Runner, Setup, Weigh

__all__ = ["Failure", "Generate", "Key", "Likelihood", "Request", "Response", "Runner", "Setup", "Weigh"]
