"""Measures a package under its pytest tests, with the mutants that `oracle mutate` would plant.

    python tests/mutation/measure.py oracle/core tests/core --min-score 80

Each mutant runs in a fork and meets only the tests that reach it, quickest first. Most change one function, whose code
is swapped in a session that has collected its tests already. One that acts on import gets a session of its own.
"""

import argparse
import gc
import multiprocessing
import os
import pickle
import resource
import signal
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType

import pytest
from _pytest.runner import runtestprotocol

from oracle.mutation.program import Program, packages_of, record_reach, substitute
from oracle.mutation.sources import read_sources, shown

CAUGHT, SURVIVED, NEEDS_IMPORT = 40, 41, 42
LOADED_AHEAD = ("hypothesis.strategies", "numpy", "pandas", "PIL.Image")
SLOWDOWN = 10
LEAST_PATIENCE = 1.0
MOST_MEMORY = 2 << 30


def in_fork(work):
    """Start `work`, whose result is the exit status. An error of ours must not look like a catch."""
    if pid := os.fork():
        return pid
    try:
        os._exit(work() or 0)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def status_of(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def confine(seconds):
    """A loop runs out of CPU time, which a busy machine does not use up."""
    signal.setitimer(signal.ITIMER_PROF, LEAST_PATIENCE + SLOWDOWN * seconds)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    for fd in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), fd)


def functions_in(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from functions_in(constant)


class Survey:
    """A plugin that records the sites that each test reaches, and its CPU time."""

    def __init__(self):
        self.reached, self.on_import, self.tests, self.seconds = set(), set(), defaultdict(list), {}

    def pytest_collection_finish(self):
        self.on_import = set(self.reached)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.reached.clear()
        started = time.process_time()
        result = yield
        self.seconds[item.nodeid] = time.process_time() - started
        for site in self.reached:
            self.tests[site].append(item.nodeid)
        return result


class Loop:
    """A plugin that runs `work` on the collected tests, in place of pytest's own loop."""

    def __init__(self, work):
        self.work, self.result = work, None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        self.result = CAUGHT if session.testsfailed else self.work({item.nodeid: item for item in session.items})
        return True


class Measure:
    def __init__(self, source, tests):
        sources = read_sources(source, Path.cwd())
        self.mutants, self.tests = sources.mutants, tests
        self.programs = {path: Program(path, text) for path, text in sources.texts.items()}
        self.sites = {place: n for n, place in enumerate(dict.fromkeys((m.path, m.site) for m in self.mutants))}
        self.fates = multiprocessing.Array("b", len(self.mutants))
        assert not packages_of(self.programs), "the source was imported before any bug could be planted"

    def pytest(self, plugin, paths=()):
        options = ["-q", "-p", "no:cacheprovider", "-p", "oracle.pytest_plugin", "--assert=plain", "--tb=line"]
        return pytest.main([*(paths or self.tests), *options], plugins=[plugin])

    def survey(self):
        def work(file):
            survey = Survey()
            record_reach(survey.reached)
            probes = {path: {site: n for (p, site), n in self.sites.items() if p == path} for path in self.programs}
            substitute(self.programs, lambda path: self.programs[path].probed(probes[path]))
            status = self.pytest(survey)
            pickle.dump((survey.on_import, dict(survey.tests), survey.seconds), file)
            file.flush()
            sys.stdout.flush()
            return status

        with tempfile.TemporaryFile() as file:
            if status_of(in_fork(partial(work, file))):
                sys.exit("no score: the tests fail before any bug is planted")
            file.seek(0)
            self.on_import, self.reach, self.seconds = pickle.load(file)

    def reaching(self, mutant):
        site = self.sites[mutant.path, mutant.site]
        return sorted(self.seconds if site in self.on_import else self.reach.get(site, ()), key=self.seconds.get)

    def run_tests(self, names, items):
        for name, following in zip(names, [*names[1:], None], strict=True):
            confine(self.seconds[name])
            reports = runtestprotocol(items[name], log=False, nextitem=items.get(following)) if name in items else []
            if any(report.failed for report in reports):
                return CAUGHT
        return SURVIVED

    def each(self, wanted, trial):
        """Try the mutants whose fate is `wanted`. Several processes share them out."""
        for number, mutant in enumerate(self.mutants):
            with self.fates.get_lock():
                if self.fates[number] != wanted:
                    continue
                self.fates[number] = -1
            status = status_of(in_fork(partial(trial, mutant)))
            self.fates[number] = CAUGHT if status < 0 else status

    def swapping(self, items):
        live = defaultdict(list)
        for function in gc.get_objects():
            if type(function) is FunctionType and function.__code__.co_filename in self.programs:
                live[id(function.__code__)].append(function)
        gc.freeze()
        everything = sorted(self.seconds, key=self.seconds.get)
        assert status_of(in_fork(lambda: self.run_tests(everything, items))) == SURVIVED, "the tests need their order"

        def trial(mutant):
            program = self.programs[mutant.path]
            if not (names := self.reaching(mutant)):
                return SURVIVED
            old, new = list(functions_in(program.code)), list(functions_in(program.mutated(mutant.edit)))
            same_shape = [code.co_freevars for code in old] == [code.co_freevars for code in new]
            if self.sites[mutant.path, mutant.site] in self.on_import or not same_shape:
                return NEEDS_IMPORT
            for before, after in zip(old, new, strict=True):
                for function in live[id(before)]:
                    function.__code__ = after
            substitute(self.programs, lambda path: new[0] if path == mutant.path else self.programs[path].code)
            return self.run_tests(names, items)

        self.each(0, trial)

    def importing(self, mutant):
        confine(LEAST_PATIENCE)
        code, names = self.programs[mutant.path].mutated(mutant.edit), self.reaching(mutant)
        substitute(self.programs, lambda path: code if path == mutant.path else self.programs[path].code)
        loop = Loop(partial(self.run_tests, names))
        try:
            self.pytest(loop)
        except Exception:
            return CAUGHT  # a plugin imports the source; `run` has seen the unchanged one get past this
        return loop.result or CAUGHT

    def run(self, jobs):
        self.survey()
        substitute(self.programs, lambda path: self.programs[path].code)
        for program in self.programs.values():
            assert program.code
        gc.freeze()
        for work in (lambda: self.pytest(Loop(self.swapping)), lambda: self.each(NEEDS_IMPORT, self.importing)):
            if any([status_of(pid) for pid in [in_fork(work) for _ in range(jobs)]]):  # noqa: C419 - wait for all
                sys.exit("no score: the measurement itself failed")
        return [mutant for mutant, fate in zip(self.mutants, self.fates, strict=True) if fate != CAUGHT]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", help="as for oracle mutate --source; several may be joined by commas")
    parser.add_argument("tests", nargs="+")
    parser.add_argument("--min-score", type=float, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    asked = parser.parse_args()
    os.environ |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}
    for name in LOADED_AHEAD:
        import_module(name)
    measure = Measure(asked.source.split(","), asked.tests)
    survivors, total = measure.run(asked.jobs), len(measure.mutants)
    for mutant in survivors:
        how = "reached, not noticed" if measure.reaching(mutant) else "never reached"
        print(
            f"{shown(mutant.path)}:{mutant.line} ({how})\n{mutant.diff(measure.programs[mutant.path].source)}", end=""
        )
    score = 100 * (total - len(survivors)) / (total or 1)
    print(f"caught {total - len(survivors):,} of {total:,} mutants ({score:.1f}%); the floor is {asked.min_score:g}%")
    sys.exit(not total or score < asked.min_score)


if __name__ == "__main__":
    main()
