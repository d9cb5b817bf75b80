"""Loads the files on the runner, and says which did not load."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from oracle.core.outcomes import Kind, Outcome
from oracle.engine.launching import limits_for
from oracle.errors import OracleError
from oracle.plan.options.record import Options
from oracle.report.escape import one_line
from oracle.report.words import plural
from oracle.runner.launch import Launch
from oracle.runner.loop import Runner
from oracle.tools.smoke.files import find_files
from oracle.tools.smoke.options import SmokeOptions
from oracle.tools.verdict import Verdict
from oracle.values.payload import pack

_DETAIL_LINES = 6
_OURS = f"{Path(__file__).parents[2]}{os.sep}"


def smoke(paths: Sequence[str], options: SmokeOptions, command: str | None = None) -> Verdict:
    """Import each module under `paths`, or run `command` on each file, and say which did not load."""
    if command is not None and "{}" not in command:
        raise OracleError(f"the command {command!r} has no {{}} for the file", hint="as in: node --check {}")
    files = find_files(paths, options.include, options.exclude, command)
    if command:
        launch = Launch(target="oracle.tools.smoke.loaders:Checker", args=(command,), name=command)
    else:
        launch = Launch(target="oracle.tools.smoke.loaders:Importer", fresh=True, name="the importer")
    with Runner(limits_for(Options(timeout=options.timeout, jobs=options.jobs), Path.cwd())) as runner:
        outcomes = runner.pool(launch).run(files, [pack(os.path.abspath(file)) for file in files], detailed=True)
    barren = [path for path in paths if os.path.isdir(path) and not find_files([path], options.include, (), command)]
    noun = "file" if command else "module"
    return _verdict(dict(zip(files, outcomes, strict=True)), options.min_modules, noun, barren)


def _verdict(outcomes: dict[str, Outcome], floor: int, noun: str, barren: Sequence[str]) -> Verdict:
    """`barren` holds the folders that were named and have no file to load."""
    # One broken module fails all that import it, so files with the same trouble are listed together.
    troubles: dict[tuple[str, ...], list[str]] = {}
    lines, loaded = [], 0
    for file, outcome in outcomes.items():
        if outcome.kind is Kind.RETURNED:
            loaded += 1
        elif outcome.kind is Kind.UNSUPPORTED:
            lines.append(f"skipped: {file}: {outcome.summary}")
        else:
            troubles.setdefault(tuple(_explain(outcome)), []).append(file)
    for (headline, *details), files in troubles.items():
        lines += [f"{file}: {headline}" for file in files] + [f"    {line}" for line in details]
    if troubles:
        failed = sum(map(len, troubles.values()))
        exit_code, summary = 1, f"failed: {failed:,} of {plural(len(outcomes), noun)} did not load"
    elif loaded < floor:
        exit_code, summary = 3, f"hollow: {plural(loaded, noun)} loaded, and --min-modules is {floor:,}"
    elif barren:
        exit_code, summary = 3, f"hollow: {barren[0]} has no {noun} to load; leave it out, or change --include"
    elif 2 * loaded < len(outcomes):
        exit_code, summary = 3, f"hollow: {len(outcomes) - loaded:,} of {plural(len(outcomes), noun)} were skipped"
    else:
        exit_code, summary = 0, f"passed: {plural(loaded, noun)} loaded"
    here = os.getcwd().rstrip(os.sep) + os.sep
    shown = (line.replace(here, "") if here != os.sep else line for line in (*lines, summary))
    return Verdict(exit_code, [one_line(line, 400) for line in shown])


def _explain(outcome: Outcome) -> Iterator[str]:
    headline, *details = outcome.message.splitlines() or [""]
    label = {Kind.TIMED_OUT: "hangs", Kind.CRASHED: "dies"}.get(outcome.kind, outcome.error)
    yield ": ".join(filter(None, (label, headline)))
    printed = [line for line in (outcome.stderr or outcome.stdout).splitlines() if line.strip()]
    # A dump of the stack goes on into the import system and the worker.
    theirs = [line for line in printed if "<frozen importlib" not in line and _OURS not in line]
    yield from details[-_DETAIL_LINES:] or theirs[:_DETAIL_LINES]
