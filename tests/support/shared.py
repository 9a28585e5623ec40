"""Public test data that lives beside the checkout and is never committed."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("GOVERN_SHARED", Path(__file__).resolve().parents[3] / "shared"))


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent")
    return path
