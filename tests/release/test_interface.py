"""Today's govern offers every command, flag, JSON key and Python name that a stored release did."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import govern
from tests.support import interface
from tests.support.formats import FORMATS, of_each

THEN = {stored: stored.read("interface.json") for stored in FORMATS}
FUNCTIONS = sorted({name for then in THEN.values() for name in then["python"]["govern"] if name[0].islower()})


def python_names(stored):
    return [f"{module}.{name}" for module, names in THEN[stored]["python"].items() for name in names]


@pytest.mark.parametrize(("stored", "command"), of_each(lambda stored: THEN[stored]["commands"]), ids=str)
def test_a_command_takes_what_it_took(stored, command):
    then, now = THEN[stored]["commands"][command], interface.commands()[command]
    assert then.keys() - now.keys() == set()
    for name, old in then.items():
        new = now[name]
        assert (new["flag"], new["default"]) == (old["flag"], old["default"]), name
        assert new["repeatable"] or not old["repeatable"], name
        assert not new["choices"] or (old["choices"] and set(old["choices"]) <= set(new["choices"])), name
    assert [name for name in now if now[name]["required"] and not then.get(name, {}).get("required")] == []


def test_json_keeps_its_keys(stored, lab, in_progress):
    then, now = THEN[stored]["json"], interface.json_keys(stored, lab, in_progress)
    assert [(command, key) for command, keys in then.items() for key in keys if key not in now[command]] == []


def test_the_public_names_are_still_listed(stored):
    assert THEN[stored]["python"]["govern"].keys() - set(govern.__all__) == set()


@pytest.mark.parametrize(("stored", "path"), of_each(python_names), ids=str)
def test_a_python_name_offers_what_it_did(stored, path):
    module, _, name = path.rpartition(".")
    then = THEN[stored]["python"][module][name]
    now = interface.described(getattr(import_module(module), name))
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
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
