"""Reads the public surface of an installed firststrike from the outside."""

import inspect
import json
import re
import subprocess
from importlib import import_module
from pathlib import Path

from tests.support.servers import COMMAND

MODULES = {
    "firststrike": ("analyze", "open_study", "Study"),
    "firststrike.client": ("Client", "Binding", "Attempt", "Enrollment", "Step", "Task"),
    "firststrike.parseval": ("score", "Result", "Estimate", "Difference", "LabelScore"),
}


def routes(server):
    """For each route, its parameters and the values that each is limited to."""
    paths = server.http.get("/openapi.json").json()["paths"]
    return {
        f"{method.upper()} {path}": {
            parameter["name"]: _choices(parameter["schema"]) for parameter in operation.get("parameters", ())
        }
        for path, operations in paths.items()
        for method, operation in operations.items()
    }


def _choices(schema):
    inner = [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    return [*schema.get("enum", ()), *(choice for part in inner for choice in _choices(part))]


def commands(install):
    """For each command, its flags: those in its help, and those of the filters that it takes."""
    listing, _, filters = install.run("--help").stdout.partition("Commands:")[2].partition("Filters,")
    flags = {}
    for name in re.findall(r"^  ([a-z-]+)", listing, re.M):
        text = install.run(name, "--help").stdout
        taken = [flag for flag in flags_in(filters) if "filters in" in text and _takes(install, name, flag)]
        flags[name] = sorted({*flags_in(text), *taken})
    return flags


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][a-z-]*", text))


def try_flags(install, command, flags, status=0):
    """A command refuses an unknown flag before it heeds --help, and does no work after that."""
    return install.run(command, *(word for flag in flags for word in (flag, "1")), "--help", status=status)


def _takes(install, command, flag):
    try:
        return try_flags(install, command, [flag])
    except AssertionError:
        return False


def python_names():
    """Asks the Python that the command is installed in."""
    python = Path(COMMAND).with_name("python")
    return json.loads(subprocess.check_output([python, "-m", __name__], cwd=Path(__file__).parents[2]))


def _signatures():
    signatures = {}
    for module, names in MODULES.items():
        for name in names:
            thing = getattr(import_module(module), name)
            methods = {
                f"{name}.{key}": member
                for key, member in inspect.getmembers(thing, inspect.isfunction)
                if not key.startswith("_")
            }
            for title, function in ({name: thing} | methods).items():
                parameters = inspect.signature(function).parameters.values()
                signatures[f"{module}.{title}"] = {p.name: p.kind.name for p in parameters}
    return signatures


if __name__ == "__main__":
    print(json.dumps(_signatures()))
