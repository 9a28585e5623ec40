"""Lists what the govern at hand offers. The same code wrote each release's `interface.json`."""

import dataclasses
import dis
import inspect
import json
import typing

import click
import pydantic

import govern
from govern.cli import main


def commands():
    """Each command's options by flag, and its arguments by position. The group itself is `govern`."""
    context = click.Context(main.govern)
    found = {name: main.govern.get_command(context, name) for name in main.govern.list_commands(context)}
    return {name: _inputs(command) for name, command in {"govern": main.govern, **found}.items()}


def _inputs(command):
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    named = {f"argument {place}": one for place, one in enumerate(arguments, 1)}
    for option in (one for one in command.params if one not in arguments):
        named |= dict.fromkeys([*option.opts, *option.secondary_opts], option)
    return {name: _input(one) for name, one in named.items()}


def _input(parameter):
    default = parameter.default
    return {
        "required": parameter.required,
        "flag": getattr(parameter, "is_flag", False),
        "repeatable": parameter.multiple or parameter.nargs == -1,
        "choices": list(getattr(parameter.type, "choices", ())),
        "default": default if isinstance(default, str | int | float) and default is not False else None,
    }


def json_keys(stored, finished, in_progress):
    """The paths of the keys that each command prints. It changes `in_progress`."""

    def keys(lab, lines):
        printed = (lab.govern(*line.split(), "--format", "json") for line in lines)
        return sorted({path for done in printed for path in _paths(done.json)})

    rows = in_progress.ok("items", "frozen", "--repeats").out + in_progress.ok("items", "frozen").out
    found = {"items": sorted({path for row in rows.splitlines() for path in _paths(json.loads(row))})}
    found |= {name: keys(finished, lines) for name, lines in stored.json_of_finished.items()}
    found |= {name: keys(in_progress, lines) for name, lines in stored.json_of_in_progress.items()}
    in_progress.write("preregistrations/broken.yaml", "title: Nothing else\n")
    return found | {command: keys(in_progress, [command]) for command in ("validate", "pin")}


def _paths(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            here = f"{path}.{'FINGERPRINT' if key.startswith('SHA256:') else key}"
            yield here
            yield from _paths(inner, here)
    elif isinstance(value, list):
        for inner in value:
            yield from _paths(inner, f"{path}[]")


def described(thing):
    """A function's or a class's signatures, and the attributes that a caller can reach from it."""
    if inspect.isfunction(thing):
        returned = typing.get_type_hints(thing).get("return")
        return {"signatures": {"()": _signature(thing)}, "attributes": sorted(set(_reach(returned, "()")))}
    if not inspect.isclass(thing):
        return {"signatures": {}, "attributes": []}
    methods = {f".{name}()": getattr(thing, name, None) for name in _members(thing)}
    signatures = {name: _signature(one) for name, one in methods.items() if callable(one)}
    return {
        "signatures": {"()": _signature(thing), **signatures},
        "attributes": sorted(set(_reach(thing, ""))),
        "bases": [name for name in govern.__all__ if getattr(govern, name) in thing.__mro__[1:]],
        "abstract": sorted(getattr(thing, "__abstractmethods__", ())),
    }


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    return [{"name": one.name, "kind": one.kind.name, **_default(one.default)} for one in parameters]


def _default(value):
    if value is inspect.Parameter.empty:
        return {}
    return {"default": "a function" if callable(value) else repr(value)}


def _is_governs(thing):
    return inspect.isclass(thing) and thing.__module__.partition(".")[0] == "govern"


def _members(kind):
    """Its public names, without those that a library's base class gives it."""
    own = [base for base in kind.__mro__ if _is_governs(base)]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    for base in (base for base in own if "__init__" in vars(base)):
        names |= {step.argval for step in dis.Bytecode(base.__init__) if step.opname == "STORE_ATTR"}
    return sorted(name for name in names if not name.startswith(("_", "model_config", "model_post_init")))


def _fields(kind):
    if issubclass(kind, pydantic.BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return typing.get_type_hints(kind) if dataclasses.is_dataclass(kind) or issubclass(kind, tuple) else {}


def _reach(annotation, path, within=()):
    """Paths such as `.rules.verdict`. They name no class, so a class that is not public may be renamed."""
    for inner in typing.get_args(annotation):
        yield from _reach(inner, path, within)
    if _is_governs(annotation) and annotation not in within:
        fields = _fields(annotation)
        for name in _members(annotation):
            yield f"{path}.{name}"
            yield from _reach(fields.get(name), f"{path}.{name}", (*within, annotation))
