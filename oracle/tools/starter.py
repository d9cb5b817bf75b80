"""The files that `oracle init` writes. It only ever creates a file, and never changes one."""

import json
import shlex
import sys
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from itertools import chain, count
from pathlib import Path
from typing import Any

from oracle import __version__
from oracle.errors import OracleError
from oracle.features.diff.project import packages_of
from oracle.plan.sides import Side

Settings = Mapping[str, Sequence[str | bool]]
"""A comparison's keys, each with one value or more."""

_DISTRIBUTION = "oracle-difftest"
_EXAMPLE = {
    "subject": ["json:loads"],
    "reference": ["ast:literal_eval"],
    "generate": ["st.lists(st.integers()).map(str)"],
}
_EXTRAS = {"asgi": "http", "http": "http", "mcp": "mcp", "serve": "http", "sql": "sql", "wsgi": "http"}
"""By kind of side, the extra that it needs."""

_CONFIG = """\
# `oracle compare` runs every comparison here, and `oracle compare -k NAME` one of them.
# The keys are its long flags; `oracle compare --help` lists them.

{comment}{table}

# A subject is your code, and its reference is what it must agree with:
#
# [comparisons.refactor]
# subject = "mypackage.parser:parse"
# reference = "mypackage.parser:parse@git=main"
# corpus = "tests/samples"
# read = "text"
# min-cases = 20
"""

_SESSION = '''\
@nox.session
def differential(session: nox.Session) -> None:
    """Run oracle's comparisons. The report is .oracle/report.html."""
    session.install({requirements})
    session.run("oracle", "compare", *session.posargs)
'''

_WORKFLOW_FILE = ".github/workflows/oracle-diff.yml"
_WORKFLOW = """\
# Says what a pull request does to the package's behaviour, in the job's summary and in a comment.
name: oracle diff
on: pull_request
permissions:
  contents: read
jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {{ fetch-depth: 0, persist-credentials: false }}
      - uses: actions/setup-python@v5
        with: {{ python-version: "{python}" }}
      # Add whatever else the tests need, since their calls are recorded.
      - run: {install}
      - run: oracle diff --old "origin/$GITHUB_BASE_REF..." --markdown oracle-diff.md
      - if: always() && hashFiles('oracle-diff.md') != ''
        run: cat oracle-diff.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with: {{ name: oracle-diff, path: oracle-diff.md }}
  # A job of its own, so that the pull request's code never meets a token that can write. Forks get none.
  comment:
    needs: diff
    if: ${{{{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}}}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with: {{ name: oracle-diff }}
      - run: gh pr comment "$PULL_REQUEST" --body-file oracle-diff.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{{{ github.token }}}}
          PULL_REQUEST: ${{{{ github.event.pull_request.html_url }}}}
"""
_FOR_TESTS = ("test", "tests", "testing", "dev")


def start(folder: Path, settings: Settings) -> Iterator[str]:
    """Write what is lacking, and say what was done. Without `settings`, the comparison is an example."""
    project = _project(folder / "pyproject.toml")
    if "oracle" in project.get("tool", {}) and not (folder / "oracle.toml").exists():
        yield "left pyproject.toml as it is: it has [tool.oracle], which an oracle.toml would hide"
    elif _create(folder / "oracle.toml", _config(settings)):
        yield "wrote oracle.toml" + ("" if settings else "; its comparison is an example, so put yours in its place")
    else:
        table = _table(settings, _free_name(folder / "oracle.toml"))
        yield "left oracle.toml as it is" + f"; to add this comparison, append:\n\n{table}\n" * bool(settings)

    yield from _write_workflow(folder, project)
    requirements = [_own_requirement(settings), *_project_requirements(folder, project)]
    session = _SESSION.format(requirements=", ".join(map(_quoted, requirements)))
    if _create(folder / "noxfile.py", f"import nox\n\n\n{session}"):
        yield "wrote noxfile.py"
    elif (folder / "noxfile.py").is_file() and b"def differential(" in (folder / "noxfile.py").read_bytes():
        yield "left noxfile.py as it is: it has a session named differential"
        return
    else:
        yield f"left noxfile.py as it is; to add the session, append:\n\n{session}"
    if "file://" in requirements[0]:
        yield "note: the session installs oracle from a local path, which CI cannot reach; put a git+ URL in its place"


def _write_workflow(folder: Path, project: Mapping[str, Any]) -> Iterator[str]:
    """The pull-request job, for a project that `oracle diff` finds a package in."""
    try:
        packages_of(folder, ())
    except OracleError:
        return
    own, requirements = _own_requirement({}), _project_requirements(folder, project)
    extras = project.get("project", {}).get("optional-dependencies", {})
    if extra := next((name for name in _FOR_TESTS if name in extras), None):
        requirements = ["-e", f".[{extra}]"]
    elif group := next((name for name in _FOR_TESTS if name in project.get("dependency-groups", {})), None):
        requirements += ["--group", group]
    else:
        requirements.append("pytest")  # without it, no test's calls are recorded
    install = _quoted(shlex.join(["pip", "install", own, *requirements]))
    text = _WORKFLOW.format(python=f"{sys.version_info[0]}.{sys.version_info[1]}", install=install)
    if not (folder / ".git").exists() and any((parent / ".git").exists() for parent in folder.parents):
        yield f"wrote no {_WORKFLOW_FILE}: GitHub reads that only at the top of the repository"
    elif _create(folder / _WORKFLOW_FILE, text):
        local = "; it installs oracle from a local path, so put a git+ URL in its place" * ("file://" in own)
        yield f"wrote {_WORKFLOW_FILE}, which runs oracle diff on pull requests{local}"
    else:
        yield f"left {_WORKFLOW_FILE} as it is"


def _config(settings: Settings) -> str:
    comment = "" if settings else "# An example from the standard library. It says nothing of your code.\n"
    return _CONFIG.format(comment=comment, table=_table(settings or _EXAMPLE, "main" if settings else "example"))


def _free_name(config: Path) -> str:
    """A second table of one name would make the file invalid."""
    try:
        text = config.read_bytes()
    except OSError:
        text = b""
    names = chain(["main"], (f"main-{number}" for number in count(2)))
    return next(name for name in names if f"comparisons.{name}".encode() not in text)


def _table(settings: Settings, name: str) -> str:
    def shown(values: Sequence[str | bool]) -> str:
        items = list(map(_quoted, values))
        return items[0] if len(items) == 1 else f"[{', '.join(items)}]"

    return "\n".join([f"[comparisons.{name}]", *(f"{key} = {shown(value)}" for key, value in settings.items())])


def _quoted(text: str | bool) -> str:
    """As TOML writes it, and for a string as Python does too."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _project(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise OracleError(f"cannot read {path.name}: {error}", hint="fix it first; nothing was written") from None


def _project_requirements(folder: Path, project: Mapping[str, Any]) -> list[str]:
    if project.keys() & {"project", "build-system"} or (folder / "setup.py").is_file():
        return ["-e", "."]
    return ["-r", "requirements.txt"] if (folder / "requirements.txt").is_file() else []


def _own_requirement(settings: Settings) -> str:
    """Oracle from where this copy came, with the extras that the sides need."""
    sides = [Side(str(side)) for side in (*settings.get("subject", ()), *settings.get("reference", ()))]
    extras = {_EXTRAS[side.kind] for side in sides if side.kind in _EXTRAS}
    extras |= {"pip" for side in sides if "pip" in side.environment}
    name = _DISTRIBUTION + (f"[{','.join(sorted(extras))}]" if extras else "")
    records = (each.read_text("direct_url.json") for each in metadata.distributions(name=_DISTRIBUTION))
    origin = json.loads(next(filter(None, records), "{}"))
    if vcs := origin.get("vcs_info"):
        return f"{name} @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"{name} @ {origin['url']}" if origin else f"{name}>={__version__}"


def _create(path: Path, text: str) -> bool:
    """False where something has that name already, even a broken link."""
    try:
        data = text.encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("xb")
    except FileExistsError:
        return False
    except (OSError, UnicodeError) as error:
        raise OracleError(f"cannot write {path.name}: {error}", hint="check the folder and the arguments") from None
    try:
        with file:
            file.write(data)
    except OSError as error:
        path.unlink()
        raise OracleError(f"cannot write {path.name}: {error.strerror}", hint="free some space") from None
    return True
