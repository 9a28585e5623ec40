"""What a server says is behind it, and whether that stays the same."""

import threading
from collections.abc import Mapping

from govern.backends.served.protocol import Completion

MOST_FINGERPRINTS = 20
_MORE = "and others"


class Identity:
    def __init__(self, earlier: Mapping[str, str]) -> None:
        self.model = earlier.get("served_model", "")
        self._fingerprints = set(filter(None, earlier.get("system_fingerprint", "").split(", ")))
        self._lock = threading.Lock()

    def admit(self, completion: Completion) -> bool:
        """Note a reply. False if it names another model than the first did."""
        with self._lock:
            self.model = self.model or completion.model
            if completion.model not in ("", self.model):
                return False
            # Only recorded: hosted services answer from several back ends at once.
            if completion.fingerprint and completion.fingerprint not in self._fingerprints:
                full = len(self._fingerprints) >= MOST_FINGERPRINTS
                self._fingerprints.add(_MORE if full else completion.fingerprint)
            return True

    def describe(self) -> dict[str, str]:
        with self._lock:
            marks = sorted(self._fingerprints, key=lambda mark: (mark == _MORE, mark))
        facts = {"served_model": self.model, "system_fingerprint": ", ".join(marks)}
        return {name: value for name, value in facts.items() if value}
