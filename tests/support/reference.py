"""The reference study with fewer items. Its rules and floors stay as they are shipped."""

import yaml

from tests.support.lab import Lab

STUDY = "external-alignment"


def reduced_study(home, counts, examples, *, max_new_tokens, change_registry=None):
    """A pinned draft. `counts` and `examples` give each endpoint's items and calibration items."""
    lab = Lab.empty(home)
    lab.ok("init", "--template", STUDY)
    if change_registry:
        _change(lab.root / "registry/registry.yaml", change_registry)

    def reduce(plan):
        plan["decoding"]["max_new_tokens"] = max_new_tokens
        for name, count in counts.items():
            plan["endpoints"][name]["items"] = count
        for name, count in examples.items():
            plan["endpoints"][name]["calibration"]["items"] = count

    _change(lab.root / f"preregistrations/{STUDY}.yaml", reduce)
    return lab.pinned()


def _change(path, change):
    content = yaml.safe_load(path.read_text())
    change(content)
    path.write_text(yaml.safe_dump(content, sort_keys=False))
