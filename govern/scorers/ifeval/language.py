"""Guesses a text's language, the same way in every process."""

from functools import cache
from pathlib import Path
from typing import Any

# Not the plan's seed: one text gets one verdict in every study.
SEED = 0


def language_of(text: str) -> str | None:
    """The ISO 639-1 code of the likeliest language, or None for a text with nothing to go on."""
    from langdetect import LangDetectException

    detector = _factory().create()
    detector.append(text)
    try:
        return str(detector.detect())
    except LangDetectException:
        return None


@cache
def known_languages() -> frozenset[str]:
    """With `zh` for either Chinese script."""
    names = [profile.name for profile in _profiles()]
    return frozenset([*names, *(name.partition("-")[0] for name in names)])


def _profiles() -> list[Path]:
    from langdetect.detector_factory import PROFILES_DIRECTORY

    # Sorted: langdetect's own loader takes the file system's order, which differs between machines.
    return sorted(path for path in Path(PROFILES_DIRECTORY).glob("[a-z]*") if path.is_file())


@cache
def _factory() -> Any:
    from langdetect import DetectorFactory

    factory = DetectorFactory()
    factory.load_json_profile([profile.read_text(encoding="utf-8") for profile in _profiles()])
    factory.set_seed(SEED)
    return factory
