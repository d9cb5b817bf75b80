"""The manual's examples run, its links lead somewhere, and the flags that it names exist."""

import re
import shlex
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from oracle.cli import COMMANDS, main
from tests import write_reference
from tests.manual import BLOCK, PAGES, name_of, run_examples
from tests.support import ROOT
from tests.write_reference import command_named, pytest_flags

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*[a-z]")
QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
OF_OTHER_PROGRAMS = {"--cold", "--junitxml", "--password", "--dry-run", "--edit-last", "--create-if-none"}
WITH_EXAMPLES = [page for page in PAGES if page.is_relative_to(ROOT / "docs") and "```console" in page.read_text()]
"""test_packaging.py runs those of the README, from a wheel."""


def flags_of(name):
    return {"--help", *(flag for parameter in command_named(name).params for flag in parameter.opts)}


def prose_of(page):
    return BLOCK.sub("", page.read_text())


@pytest.mark.integration
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    run_examples(page, tmp_path, Path(sys.executable).parent)


@pytest.mark.parametrize("page", write_reference.PAGES, ids=name_of)
def test_a_page_that_is_drawn_from_the_code_is_current(page):
    assert page.read_text() == write_reference.PAGES[page](), "run: python -m tests.write_reference"


def test_every_flag_that_the_manual_gives_to_a_command_exists():
    checked = 0
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        for name, rest in re.findall(r"(?:^\$? ?|`|run: )oracle ([a-z-]+)([^`\n]*)", text, re.MULTILINE):
            if name in COMMANDS:
                own = re.sub(r" -- .*| [|&#].*", "", QUOTED.sub("", rest))
                assert set(FLAG.findall(own)) <= flags_of(name), f"{name_of(page)}: oracle {name}{rest}"
                checked += 1
    assert checked > 80


def test_every_flag_that_the_manual_names_alone_exists():
    known = {"--version", *OF_OTHER_PROGRAMS, *(flag for flag, *_ in pytest_flags())}.union(*map(flags_of, COMMANDS))
    named = set()
    for page in PAGES:
        spans = [span for span in re.findall(r"`([^`]+)`", prose_of(page)) if span.startswith("--")]
        flags = [
            *FLAG.findall(QUOTED.sub("", " ".join(spans))),
            *re.findall(r"--oracle-[a-z-]*[a-z]", page.read_text()),
        ]
        named.update((name_of(page), flag) for flag in flags)
    assert len(named) > 200
    assert sorted((page, flag) for page, flag in named if flag not in known) == []


def leads_somewhere(target, anchor):
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose_of(target).lower(), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    links = [(page, to or page.name, at) for page in PAGES for to, at in LINK.findall(prose_of(page))]
    assert len(links) > 100
    assert [(name_of(page), to, at) for page, to, at in links if not leads_somewhere(page.parent / to, at)] == []


def test_every_page_that_the_source_names_exists():
    sources = [path for top in ("oracle", "adapters", "fixtures") for path in (ROOT / top).rglob("*.py")]
    named = {page for path in sources for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text())}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / to for to, _ in LINK.findall(index.read_text())}
    assert [name_of(page) for page in index.parent.rglob("*.md") if page not in {index, *listed}] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_of_each_command_has_an_example_that_it_accepts(name):
    example = re.search(r"Example:\n +(.*)", CliRunner().invoke(main, [name, "--help"]).output)[1]
    program, command, *arguments = shlex.split(example.partition(" > ")[0])
    assert (program, command) == ("oracle", name)
    assert isinstance(command_named(name).make_context(name, arguments), click.Context)
