"""Reads the manual, and runs a page's examples as a reader would.

A fenced block marked `title="PATH"` is written to that file. In a `console` block, each `$` line is run, and the lines
below it must be among those that it prints, in that order. Durations may differ. Every command must exit 0, unless
the fence gives each one's status, as in ```console exit=1,0. Where it also says `varies`, so may ids and counts.
A rendered page shows none of these marks.

`python -m tests.manual FOLDER` follows the README of a folder of examples/, in a copy of that folder.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import ROOT

PAGES = sorted(
    [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md"), *ROOT.glob("examples/*/*.md")]
)
README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NEEDS = ("javap", "javac", "node", "jq", "gojq")
GIT_USER = {f"GIT_{who}_{what}": "reader@localhost" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def name_of(page):
    return str(page.relative_to(ROOT))


def commands_of(marks, body):
    """Each command of a console block, with its exit status and the lines shown below it."""
    steps = re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]
    given = re.search(r"exit=([\d,]+)", marks)
    for step, status in zip(steps, given[1].split(",") if given else [0] * len(steps), strict=True):
        command, shown = re.fullmatch(r"((?:[^\n]*\\\n)*[^\n]*)\n(.*)", step, re.DOTALL).groups()
        yield command, int(status), shown


def steady_lines(text, varies):
    changing = r"\b\d[\d.]* ?m?s\b"
    if varies:
        changing += r"|\b[0-9a-f]{8,}\b|gen-\d+|\d[\d,]* (cases?|calls?|invented|agreed|disagreed|both raised)"
    return [" ".join(re.sub(changing, "N", line).split()) for line in text.splitlines() if line.strip()]


def run_examples(page, folder, programs):
    """Follow a page in an empty folder, with the folder `programs` first on PATH."""
    env = {**os.environ, **GIT_USER, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    text = page.read_text()
    if page == README:  # its first example runs in the project that the tutorial sets up
        text = TUTORIAL.read_text().partition("## 2.")[0] + text
    if "examples/" in text:
        shutil.copytree(ROOT / "examples", folder / "examples")
    for language, marks, body in BLOCK.findall(text):
        if title := re.search(r'title="([^"]+)"', marks):
            (folder / title[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / title[1]).write_text(body)
        for command, status, shown in commands_of(marks, body) if language == "console" else ():
            if missing := [tool for tool in NEEDS if re.search(rf"\b{tool}\b", command) and not shutil.which(tool)]:
                pytest.skip(f"{missing[0]} is not installed")
            run = subprocess.run(
                ["bash", "-c", command],
                cwd=folder,
                env=env,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            transcript = f"{name_of(page)} (tests/manual.py explains the marks)\n$ {command}\n{run.stdout}"
            assert run.returncode == status, f"{transcript}\nexited {run.returncode}, not {status}"
            printed = iter(steady_lines(run.stdout, "varies" in marks))
            for line in steady_lines(shown, "varies" in marks):
                assert line in printed, f"{transcript}\nlacks this line, or has it earlier: {line}"


def run_folder(example):
    page = example / "README.md"
    assert "```console" in page.read_text(), f"{name_of(page)} has no command to run"
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(example, Path(scratch, example.name), ignore=shutil.ignore_patterns(".*", "__pycache__"))
        run_examples(page, copy, Path(sys.executable).parent)


if __name__ == "__main__":
    run_folder(Path(sys.argv[1]).resolve())
