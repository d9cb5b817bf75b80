"""Stands around a side during a search, and adds to each answer what its code did. Python 3.9's library only."""

from __future__ import annotations

import gc
import linecache
import os
import sys
from types import CodeType, FrameType, FunctionType
from typing import Any

from oracle.adapter import Adapter, context
from oracle.worker.answers import Answers, Recorded, fields_of
from oracle.worker.identity import is_library
from oracle.worker.observers import Observer, observers
from oracle.worker.routes import OURS, belongs_to_side
from oracle.worker.search.instrument import probed
from oracle.worker.search.recorder import Notes, Recorder
from oracle.worker.wrappers import Wrapper, innermost, overrides

INSPECT = "inspect"
"""A case whose id starts so also reports the values that were compared."""
SURVEY = f"{INSPECT}-new"
"""Such a case has done something new, and so it is watched for files that have no probes yet."""

_WATCHED_FIRST, _WATCHED = 32, 256
"""The first so many cases are watched too, and then one in so many. Watching makes a case ten times slower."""
_LARGEST_FILE = 400_000
_UNPROBED = "-unprobed"
_OF_A_FUNCTION = 0x1  # inspect.CO_OPTIMIZED


class Probe(Wrapper, Observer):
    """Finds the files that the side runs by watching it, and swaps their functions' code for the same with probes.

    That needs no import hook, so it also reaches what a forked side imported long before. A web app runs in
    other threads and processes, and mostly in its framework's code. There the probes go into the project's modules.
    """

    def __init__(self, inner: Adapter, settings: dict[str, Any], salt: int, roster: str) -> None:
        super().__init__(inner)
        self._answers = Answers(inner, settings)
        self._recorder = Recorder()
        self._salt = salt
        self._roster = roster
        self._files: set[str] = set()
        self._found: list[str] = []
        self._codes: dict[str, dict[CodeType, CodeType]] = {}
        self._imported = 0
        """How many modules had been imported when probes were last put in."""
        self._cases = self._modules = 0
        self._inspecting = False
        self._run = inner.run if overrides(inner, "run") else super().run

    def setup(self) -> None:
        observers.append(self)
        super().setup()
        self.prepare()
        # The side's workers share a list of its files, so that a new one does this work outside any time limit.
        listed = sorted(_entries(self._roster) - self._files)
        self._files.update(listed)
        self._instrument(listed)

    def prepare(self) -> None:
        """Put probes in the modules of a web app that have been imported since the last call."""
        side = innermost(self.inner)
        if len(sys.modules) == self._modules or not (home := side.side_kind and side.home):
            return
        self._modules, package = len(sys.modules), home.__name__.partition(".")[0]
        files = {
            file
            for name, module in list(sys.modules.items())
            if (file := getattr(module, "__dict__", {}).get("__file__")) and file not in self._files
            if name.partition(".")[0] == package or not (name.startswith("oracle.") or is_library(module))
        }
        self._files |= files
        self._instrument([file for file in sorted(files) if not file.startswith(OURS)])

    def orders(self) -> bool:
        return self._inspecting

    def follow(self, orders: bool) -> None:
        self.prepare()
        self._recorder.start(logging=orders)

    def news(self, *, last: bool) -> Notes:
        return self._recorder.notes()

    def add(self, news: Notes) -> None:
        self._recorder.add(news)

    def run(self, input: object, /) -> object:
        case = context.case_id or ""
        inspecting = self._inspecting = case.startswith(INSPECT)
        self._cases += 1
        watching = case.startswith(SURVEY) or self._cases < _WATCHED_FIRST or not self._cases % _WATCHED
        if self._modules:  # a web app
            watching = False
            self.prepare()
        answer: Any
        self._recorder.start(logging=inspecting)
        if watching:
            sys.setprofile(self._watch)
        try:
            output = self._run(input)
        except BaseException as error:
            sys.setprofile(None)
            answer = self._answers.raised(error)
        else:
            answer = self._answers.returned(output)  # a generator does its work only now
            sys.setprofile(None)
        fields = fields_of(answer)
        fields["remarks"] = {**fields.get("remarks", {}), "trace": self._recorder.trace()}
        # A side that imports inside its function has only now made the functions of files that were known before.
        if self._found or len(sys.modules) != self._imported:
            found, self._found = self._found, []
            _append(self._roster, found)
            self._instrument(found)
        return Recorded(fields)

    def _watch(self, frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        # The body of a module or a class runs once, at import, and is no reason to put probes in its file.
        if event == "call" and (file := code.co_filename) not in self._files and code.co_flags & _OF_A_FUNCTION:
            self._files.add(file)
            if belongs_to_side(frame):
                self._found.append(file)

    def _instrument(self, files: list[str]) -> None:
        codes = self._codes
        codes.update({file: self._probed(file) for file in files})
        self._imported = len(sys.modules)
        if not (files or any(codes.values())):
            return
        # A forked worker has frozen what it inherited, which hides it. The parent's garbage must not be collected.
        collecting, frozen = gc.isenabled(), gc.get_freeze_count()
        gc.disable()
        gc.unfreeze()
        functions = [thing for thing in gc.get_objects() if type(thing) is FunctionType]
        if frozen:
            gc.freeze()
        if collecting:
            gc.enable()
        met, changed = set(), set()
        for function in functions:
            code = function.__code__
            if code.co_filename in codes:
                met.add(code.co_filename)
                if code in codes[code.co_filename]:
                    function.__code__ = codes[code.co_filename][code]
                    changed.add(code.co_filename)
        # A name such as <string> is that of code which a library has made, as dataclasses does.
        missed = [file for file in met.intersection(files) - changed if not file.startswith("<")]
        _append(self._roster + _UNPROBED, [f"{_why_not(file)}\n{file}" for file in missed])

    def _probed(self, file: str) -> dict[CodeType, CodeType]:
        source = "".join(linecache.getlines(file))
        try:
            return probed(source, file, self._salt) if len(source) <= _LARGEST_FILE else {}
        except (SyntaxError, ValueError, RecursionError):
            return {}  # such as a template, whose compiled code bears its name


def unprobed(roster: str) -> dict[str, str]:
    """The files that a side's workers could put no probes in, each with the reason."""
    return {file: why for why, _, file in (each.partition("\n") for each in _entries(roster + _UNPROBED))}


def _why_not(file: str) -> str:
    size = sum(map(len, linecache.getlines(file)))
    if size > _LARGEST_FILE:
        return f"over {_LARGEST_FILE:,} characters"
    return "what runs is not its source" if size else "no source"


def _append(path: str, entries: list[str]) -> None:
    if entries:
        with open(path, "ab") as file:
            file.write(b"".join(os.fsencode(entry) + b"\0" for entry in entries))


def _entries(path: str) -> set[str]:
    try:
        with open(path, "rb") as file:
            return set(map(os.fsdecode, file.read().split(b"\0")[:-1]))
    except FileNotFoundError:
        return set()
