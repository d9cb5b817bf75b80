"""Measures a package under its pytest tests, with the mutants that `oracle mutate` would plant.

    python tests/features/mutation/measure.py oracle/core tests/core --min-score 80

Each mutant runs in a fork and meets only the tests that reach it, quickest first. Most change one function, whose code
is swapped in a session that has collected its tests already. One that acts on import has them collected anew.
Other flags go to pytest. Property tests are best left out: each survivor would pay for them all.
"""

import argparse
import gc
import multiprocessing
import os
import pickle
import random
import resource
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from functools import partial
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType

import pytest
from _pytest.runner import runtestprotocol
from attrs import evolve

from oracle.features.mutation.sources import read_sources, shown
from oracle.support import current_test
from oracle.worker.mutation.program import Program, packages_of, record_reach, substitute

UNTRIED, CAUGHT, SURVIVED, NEEDS_IMPORT = 0, 40, 41, 42
LOADED_AHEAD = ("numpy", "pandas", "PIL.Image")
SLOWDOWN = 10
LEAST_PATIENCE = 1.0
LONGEST_WAIT = 120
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


def allow(seconds):
    """A loop runs out of CPU time, which a busy machine does not use up. A wait for a worker uses none."""
    signal.alarm(LONGEST_WAIT)
    signal.setitimer(signal.ITIMER_PROF, LEAST_PATIENCE + SLOWDOWN * seconds)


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


class Takeover:
    """A plugin that hands pytest's session to `work` before anything is collected."""

    def __init__(self, work):
        self.work = work

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session):
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
        self.work(session)
        os._exit(0)


def collect(session, paths=None):
    return {item.nodeid: item for item in session.perform_collect(paths)}


class Measure:
    def __init__(self, source, tests, sample=None):
        sources = read_sources(source, Path.cwd())
        self.mutants, self.tests, self.possible = sources.mutants, tests, len(sources.mutants)
        if sample and sample < self.possible:
            self.mutants = random.Random(0).sample(self.mutants, sample)
        self.programs = {path: Program(path, text) for path, text in sources.texts.items()}
        self.sites = {place: n for n, place in enumerate(dict.fromkeys((m.path, m.site) for m in self.mutants))}
        self.fates = multiprocessing.Array("b", len(self.mutants))
        assert not packages_of(self.programs), "the source was imported before any bug could be planted"

    def pytest(self, plugin, *more):
        options = ["-q", "-p", "no:cacheprovider", "-p", "oracle.pytest_plugin", "--assert=plain", *more]
        return pytest.main([*self.tests, *options], plugins=[plugin])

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
            allow(self.seconds[name])
            # Our plugin does this in a hook that is bypassed here, since pytest's reporting hangs on it too.
            current_test.tests[:] = [test := current_test.Test(name, Path.cwd(), {}, None, None)]
            test.item = items.get(name)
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

    def swapping(self, session):
        items, live = collect(session), defaultdict(list)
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

        self.each(UNTRIED, trial)

    def importing(self, session):
        assert not packages_of(self.programs), "a plugin or conftest.py imports the source"
        gc.freeze()
        reaching = ((path, name) for (path, _), site in self.sites.items() for name in self.reach.get(site, ()))
        bearing = Counter((path, name.partition("::")[0]) for path, name in reaching)

        def trial(mutant):
            code, files = self.programs[mutant.path].mutated(mutant.edit), defaultdict(list)
            substitute(self.programs, lambda path: code if path == mutant.path else self.programs[path].code)
            for name in self.reaching(mutant):
                files[name.partition("::")[0]].append(name)
            for file in sorted(files, key=lambda file: -bearing[mutant.path, file]):
                allow(LEAST_PATIENCE / SLOWDOWN)
                items = collect(session, [str(session.config.rootpath / file)])
                if session.testsfailed or self.run_tests(files[file], items) == CAUGHT:
                    return CAUGHT
            return SURVIVED

        unchanged = evolve(max(self.mutants, key=lambda mutant: len(self.reaching(mutant))), edit=(0, 0, b""))
        assert status_of(in_fork(partial(trial, unchanged))) == SURVIVED, "the tests need each other's files"
        self.each(NEEDS_IMPORT, trial)

    def run(self, jobs):
        self.survey()
        substitute(self.programs, lambda path: self.programs[path].code)
        for program in self.programs.values():
            assert program.code
        for fate, work in ((UNTRIED, self.swapping), (NEEDS_IMPORT, self.importing)):
            print(f"{work.__name__}: {list(self.fates).count(fate):,} mutants", flush=True)
            session = partial(self.pytest, Takeover(work), "--tb=no", "-p", "no:faulthandler", "-p", "no:logging")
            workers = [in_fork(lambda: session() or 1) for _ in range(jobs) if fate in self.fates]  # noqa: B023
            if any(list(map(status_of, workers))):
                sys.exit("no score: the measurement itself failed")
        return [mutant for mutant, fate in zip(self.mutants, self.fates, strict=True) if fate != CAUGHT]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", help="as for oracle mutate --source; several may be joined by commas")
    parser.add_argument("tests", nargs="+")
    parser.add_argument("--min-score", type=float, default=0)
    parser.add_argument("--sample", type=int, help="try only this many mutants, the same ones while the source stays")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    asked, for_pytest = parser.parse_known_args()
    os.environ |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}
    for name in LOADED_AHEAD:
        import_module(name)
    measure = Measure(asked.source.split(","), [*asked.tests, *for_pytest], asked.sample)
    survivors, total = measure.run(asked.jobs), len(measure.mutants)
    for mutant in survivors:
        how = "reached, not noticed" if measure.reaching(mutant) else "never reached"
        print(
            f"{shown(mutant.path)}:{mutant.line} ({how})\n{mutant.diff(measure.programs[mutant.path].source)}", end=""
        )
    score = 100 * (total - len(survivors)) / (total or 1)
    if total < measure.possible:
        print(f"the score is for a sample of the {measure.possible:,} mutants")
    print(f"caught {total - len(survivors):,} of {total:,} mutants ({score:.1f}%); the floor is {asked.min_score:g}%")
    sys.exit(not total or score < asked.min_score)


if __name__ == "__main__":
    main()
