"""Writes the pages of the manual that are drawn from the code. Run it with `python -m tests.write_reference`."""

import inspect
import re
from unittest.mock import Mock

import attrs
import click

import oracle
from oracle import golden, pytest_plugin
from oracle.cli import COMMANDS, main
from oracle.cli.flags import by_heading
from oracle.pytest_plugin import tiers
from tests.support import ROOT

NOTICE = "<!-- Written by `python -m tests.write_reference`. Edit the code, not this page. -->"

OPTIONS = """\
# Options

`oracle COMMAND --help` describes a command and gives an example. Each option of `compare` and `check` is also a key in
the [config file](config.md#the-config-file) (`rel-tol` or `rel_tol`) and a keyword argument in [Python](api.md).
"""

API = """\
# Python API

Import these from `oracle`. The [adapters page](adapters.md) shows an `Adapter` at work.
"""

MEMBERS = {
    "Adapter": "run setup teardown normalize run_batch version",
    "Result": "status exit_code findings counts comparisons to_json",
}
"""The classes whose members are described one by one."""
RECORDS = ("Finding", "Example", "Counts")
"""The classes whose fields are listed. The report's schema describes them."""


def command_named(name):
    return main.get_command(click.Context(main), name)


def pytest_flags():
    """Each flag of the pytest plugin, with its value's name and its help."""
    parser = Mock()
    pytest_plugin.pytest_addoption(parser, Mock())
    tiers.pytest_addoption(parser)
    calls = parser.getgroup().addoption.call_args_list
    return [(call.args[0], call.kwargs.get("metavar"), call.kwargs["help"]) for call in calls]


def as_markdown(text):
    """Help is plain text, so its flags, quoted examples and starred names become code."""
    return re.sub(r"(?<!\w)'[^']+'|--[a-z][a-z-]*|\*+\w+", r"`\g<0>`", text)


def row(names, value, text):
    return f"- `{' '.join(filter(None, [', '.join(names), value]))}`: {as_markdown(text)}"


def options_page():
    parts, described = [NOTICE, OPTIONS], set()
    for name in ["compare", *(name for name in COMMANDS if name != "compare")]:
        command = command_named(name)
        arguments = [piece for each in command.params for piece in each.get_usage_pieces(click.Context(command))]
        summary, _ = COMMANDS[name]
        parts += [f"## oracle {name}", f"`{' '.join(['oracle', name, *arguments])}`: {as_markdown(summary)}"]
        shared = []
        for heading, flags in by_heading(command.params).items():
            rows = [row(flag.opts, flag.metavar, flag.help) for flag in flags]
            shared += [flag for flag, line in zip(flags, rows, strict=True) if line in described]
            if own := [line for line in rows if line not in described]:
                parts += [f"### {heading}"] * (name == "compare" and heading != "Options") + ["\n".join(own)]
            described.update(rows)
        if len(shared) > 5:
            parts += ["It also takes those options above that apply to it."]
        elif shared:
            parts += [f"It also takes {', '.join(f'`{flag.opts[-1]}`' for flag in shared)}."]
    rows = [row([flag], value, f"{text[0].upper()}{text[1:]}.") for flag, value, text in pytest_flags()]
    return page([*parts, "## pytest", "\n".join(rows)])


def signature(function):
    """Without annotations, which an editor shows, and without `self`."""
    whole = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values() if each.name != "self"]
    return str(whole.replace(parameters=bare, return_annotation=whole.empty))


def entry(name, thing):
    """A name with its signature and its docstring, as one paragraph."""
    head = name + (signature(thing) if inspect.isfunction(thing) else "")
    text = " ".join(thing.__doc__.split())
    if name in RECORDS:
        text += f" It has {', '.join(f'`{field.name}`' for field in attrs.fields(thing))}."
    return f"`{head}`: {text}"


def api_page():
    parts = [NOTICE, API]
    things = {name: getattr(oracle, name) for name in oracle.__all__}
    things |= {f"golden.{name}": getattr(golden, name) for name in ("image", "tree", "digest")}
    things = dict(sorted(things.items(), key=lambda item: item[0] != "compare"))
    for heading, wanted in (("Functions", True), ("Classes and objects", False)):
        lines = []
        for name, thing in things.items():
            if inspect.isfunction(thing) == wanted:
                lines.append(f"- {entry(name, thing)}")
                lines += [f"  - {entry(each, getattr(thing, each))}" for each in MEMBERS.get(name, "").split()]
        parts += [f"## {heading}", "\n".join(lines)]
    return page(parts)


def page(parts):
    return "\n\n".join(part.strip("\n") for part in parts) + "\n"


PAGES = {ROOT / "docs/reference/options.md": options_page, ROOT / "docs/reference/api.md": api_page}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write())
