"""The manual's examples run, and it says what the command line does."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from oracle.cli import COMMANDS, main
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*[a-z]")
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
NEEDS = ("javap", "javac", "node", "jq", "gojq")


def commands_of(block):
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, shown = re.fullmatch(r"((?:[^\n]*\\\n)*[^\n]*)\n(.*)", step, re.DOTALL).groups()
        status = re.search(r"# exit (\d+)$", command)
        yield command, int(status[1]) if status else 0, shown


@pytest.mark.integration
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda page: str(page.relative_to(ROOT))
)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if "examples/" in page.read_text():
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(body)
        for command, status, shown in commands_of(body) if language == "console" else ():
            if missing := [tool for tool in NEEDS if re.search(rf"\b{tool}\b", command) and not shutil.which(tool)]:
                pytest.skip(f"{missing[0]} is not installed")
            run = subprocess.run(
                ["bash", "-c", command],
                cwd=tmp_path,
                env=env,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert run.returncode == status, f"$ {command}\n{run.stdout}"
            for line in shown.splitlines():
                pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
                assert re.search(pattern, run.stdout), f"$ {command}\n{run.stdout}\nlacks: {line}"


def flags_of(name):
    command = main.get_command(click.Context(main), name)
    return {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_in_the_manual(name):
    manual = "\n".join(page.read_text() for page in PAGES)
    assert f"`oracle {name}" in (ROOT / "docs/reference/options.md").read_text()
    assert flags_of(name) - set(FLAG.findall(manual)) == set()


def test_the_reference_lists_exactly_the_flags_of_compare():
    text = (ROOT / "docs/reference/options.md").read_text().partition("## Python")[0]
    assert set(re.findall(r"^\| `(?:-\w, )?(--[\w-]+)", text, re.MULTILINE)) == flags_of("compare")


def test_every_flag_that_the_manual_gives_to_a_command_exists():
    checked = 0
    for page in PAGES:
        for name, rest in re.findall(r"(?:^\$? ?|`)oracle ([a-z-]+)([^`\n]*)", page.read_text(), re.MULTILINE):
            if name in COMMANDS:
                own = re.sub(r"""'[^']*'|"[^"]*"| -- .*| [|&#].*""", "", rest)
                assert set(FLAG.findall(own)) - {"--help"} <= flags_of(name), f"{page.name}: oracle {name}{rest}"
                checked += 1
    assert checked > 80


def test_every_link_between_pages_leads_somewhere():
    def exists(target, anchor):
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
        return anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]

    links = [(page, *link) for page in PAGES for link in LINK.findall(page.read_text())]
    assert len(links) > 50
    assert [(page.name, to, at) for page, to, at in links if not exists(page.parent / (to or page.name), at)] == []
