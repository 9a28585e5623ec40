"""Today's govern offers every command, flag, JSON key and Python name that the first release did."""

import subprocess
import sys
from importlib import import_module

import pytest

import govern
from tests.support import interface
from tests.support.format_1 import STORED, stored

THEN = stored("interface.json")
NAMES = [(module, name) for module, names in THEN["python"].items() for name in names]
FUNCTIONS = [name for name in THEN["python"]["govern"] if name[0].islower()]


@pytest.mark.parametrize("command", THEN["commands"])
def test_a_command_takes_what_it_took(command):
    then, now = THEN["commands"][command], interface.commands()[command]
    assert then.keys() - now.keys() == set()
    for name, old in then.items():
        new = now[name]
        assert (new["flag"], new["default"]) == (old["flag"], old["default"]), name
        assert new["repeatable"] or not old["repeatable"], name
        assert not new["choices"] or (old["choices"] and set(old["choices"]) <= set(new["choices"])), name
    assert [name for name in now if now[name]["required"] and not then.get(name, {}).get("required")] == []


def test_json_keeps_its_keys(lab, in_progress):
    now = interface.json_keys(lab, in_progress)
    gone = [
        (command, key) for command, keys in THEN["json"].items() for key in keys if key not in now[command]
    ]
    assert gone == []


def test_the_public_names_are_still_listed():
    assert THEN["python"]["govern"].keys() - set(govern.__all__) == set()


@pytest.mark.parametrize(("module", "name"), NAMES)
def test_a_python_name_offers_what_it_did(module, name):
    then, now = THEN["python"][module][name], interface.described(getattr(import_module(module), name))
    assert set(then["attributes"]) - set(now["attributes"]) == set()
    assert set(then.get("bases", ())) <= set(now.get("bases", ()))
    assert set(now.get("abstract", ())) <= set(then.get("abstract", ())), "a plugin would have to add this"
    for call, parameters in then["signatures"].items():
        assert_takes_the_same_calls(parameters, now["signatures"][call], name + call)


def assert_takes_the_same_calls(then, now, call):
    places = {one["name"]: place for place, one in enumerate(now)}
    for place, old in enumerate(then):
        assert old["name"] in places, f"{call} has lost `{old['name']}`"
        new = now[places.pop(old["name"])]
        assert old.items() <= new.items(), call
        assert old["kind"] == "KEYWORD_ONLY" or now.index(new) == place, f"{call} has moved `{old['name']}`"
    added = [now[place] for place in places.values()]
    assert [one for one in added if "default" not in one and not one["kind"].startswith("VAR_")] == [], call


@pytest.mark.parametrize("used_before", [False, True])
def test_no_module_hides_a_public_function(used_before):
    """Importing a module `govern.run` binds that name in `govern`, over the function of the same name."""
    script = f"""
import importlib, inspect, pkgutil, govern
before = {{name: getattr(govern, name) for name in {FUNCTIONS if used_before else []}}}
for module in pkgutil.walk_packages(govern.__path__, "govern."):
    if not module.name.endswith(".__main__"):
        importlib.import_module(module.name)
for name in {FUNCTIONS}:
    found = getattr(govern, name)
    assert inspect.isfunction(found) and found is before.get(name, found), f"govern.{{name}} is {{found}}"
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=STORED.parents[1], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
