"""The project's jobs. `nox -l` lists them."""

import json
import os
import shutil
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_existing_virtualenvs = True
nox.options.sessions = ["tests", "lint", "differential"]

PROJECT = nox.project.load_toml("pyproject.toml")
JUNIT = "build/junit"
EXAMPLES = sorted(file.parent for file in Path("examples").glob("*/requirements.txt"))
MEASURE = "tests/features/mutation/measure.py"
IN_PARALLEL = ("-n", "auto", "--dist=loadfile")
# Many integration tests wait for a time limit or for another program, so they get more workers than there are cores.
CROWDED = ("-n", str(min(os.cpu_count() or 1, 8) * 3 // 2), "--dist=loadfile", "--no-loadscope-reorder")
LARGE_IMPORTS = (
    "tests/core",
    "tests/report",
    "tests/features/goldens/test_version_1.py",
    "tests/features/goldens/test_format.py",
    "tests/adapters/test_sql.py",
    "tests/benchmarks",
)
"""These import pandas, a database or a browser's driver, after which every fork of the process takes twice as long."""


def install(session: nox.Session, group: str, extras: str = "[all]") -> None:
    session.env["PYTHONDONTWRITEBYTECODE"] = None  # or every worker would compile its imports anew
    # Otherwise setuptools installs an import hook, which every new interpreter would take 5 ms to load.
    plain_path = ["--config-settings=editable_mode=compat"] * (group == "test")
    session.install("-e", f".{extras}", *plain_path, *nox.project.dependency_groups(PROJECT, group))


def run_tiers(session: nox.Session, tiers: str, *flags: str, group: str = "test") -> None:
    install(session, group)
    session.run("pytest", f"--oracle-tier={tiers}", *flags, *session.posargs)


def run_default_tiers(session: nox.Session) -> None:
    """Two runs of pytest keep the large imports out of most tests. Arguments of the user's own get a single run."""
    install(session, "test")
    shutil.rmtree(JUNIT, ignore_errors=True)

    def run(name: str, *chosen: str) -> None:
        session.run("pytest", "--oracle-tier=unit,integration", *CROWDED, f"--junitxml={JUNIT}/{name}.xml", *chosen)

    if session.posargs:
        run("chosen", *session.posargs)
        return
    try:
        run("large-imports", *LARGE_IMPORTS)
    finally:
        run("others", *(f"--ignore={path}" for path in LARGE_IMPORTS))


@nox.session
def tests(session: nox.Session) -> None:
    """The unit and integration tests."""
    run_default_tiers(session)


@nox.session
def unit(session: nox.Session) -> None:
    """The quick tests."""
    run_tiers(session, "unit", *IN_PARALLEL)


@nox.session
def soak(session: nox.Session) -> None:
    """The long tests."""
    run_tiers(session, "soak")


@nox.session
def bench(session: nox.Session) -> None:
    """The benchmarks, each against its alternative in the same run, and then the time that the tests take."""
    run_tiers(session, "bench", "-s", "-rx", group="bench")
    if not session.posargs:
        session.notify("budget")


@nox.session
def budget(session: nox.Session) -> None:
    """On two quiet cores, `unit` takes at most 30 seconds and `tests` five minutes."""
    run_tiers(session, "unit", *IN_PARALLEL, "--junitxml=build/unit.xml")
    session.run("oracle", "gate", "build/unit.xml", "--total-budget=30s", env={"CI": None})
    run_default_tiers(session)
    session.run("oracle", "gate", JUNIT, "--total-budget=300s", env={"CI": None})


@nox.session
def gate(session: nox.Session) -> None:
    """After `tests`: enough of them ran, and every module imports."""
    install(session, "test")
    session.run("oracle", "gate", JUNIT, "--min-tests", "3500")
    session.run("oracle", "smoke", "oracle", "--min-modules", "500")


@nox.session
def lint(session: nox.Session) -> None:
    """Style, types and the direction of imports."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def differential(session: nox.Session) -> None:
    """The comparisons of oracle.toml, after a proof that they can fail, and `oracle diff` on our own core."""
    install(session, "differential", extras="")
    strict = ["--no-skip"] if os.environ.get("CI") else []
    planted = Path(session.create_tmp(), "planted.json")
    session.run(
        *("oracle", "compare", "--config", "fixtures/planted.toml", "--json", str(planted), *strict),
        success_codes=[1, 3],
        silent=True,
    )
    for entry in json.loads(planted.read_text())["comparisons"]:
        if entry["status"] not in ("disagree", "skipped"):
            session.error(f"a planted bug was not caught: {entry['name']}")
        session.log(f"{entry['name']}: {entry.get('skipped') or 'caught'}")
    session.run("oracle", "compare", *strict, *session.posargs)
    session.run("python", "-m", "tests.self_diff")


@nox.session
@nox.parametrize("folder", [nox.param(folder, id=folder.name) for folder in EXAMPLES])
def examples(session: nox.Session, folder: Path) -> None:
    """Each guide's example, at its pinned versions, prints what its README shows."""
    session.env["PYTHONDONTWRITEBYTECODE"] = None
    session.install("-e", ".[openapi,pip]", "-r", str(folder / "requirements.txt"))
    session.run("python", "-m", "tests.manual", str(folder))


@nox.session
@nox.parametrize("part", [nox.param(part, id=part) for part in ("core", "triage")])
def mutation(session: nox.Session, part: str) -> None:
    """Would our own tests notice a bug? `core` has the rules and the values, and `triage` the hints for rules."""
    install(session, "test")
    if part == "triage":  # its tests start workers, so each mutant that survives costs a minute
        flags = "--sample=100", "--min-score=50"
        session.run("python", MEASURE, "oracle/triage", "tests/triage", *flags, *session.posargs)
        return
    session.env.update(COVERAGE_FILE="build/coverage", COVERAGE_RCFILE=os.devnull)
    session.run("coverage", "run", "--source=oracle/core,oracle/values", "-m", "pytest", "-q", "tests/core")
    session.run("coverage", "report", "--fail-under=95")
    flags = "--ignore=tests/core/test_soundness.py", "--min-score=80"
    session.run("python", MEASURE, "oracle/core,oracle/values", "tests/core", *flags, *session.posargs)


@nox.session(venv_backend="uv")
def oldest(session: nox.Session) -> None:
    """The tests on the oldest release that each dependency may have, with a new interpreter for each command."""
    extras = [
        need for name, needs in PROJECT["project"]["optional-dependencies"].items() if name != "all" for need in needs
    ]
    floors = [need.split(",")[0].replace(">=", "==") for need in (*PROJECT["project"]["dependencies"], *extras)]
    session.install("-e", ".", *floors, *nox.project.dependency_groups(PROJECT, "test"))
    session.run("pytest", "--oracle-tier=unit,integration", "--cold", "-n", "auto", *session.posargs)
