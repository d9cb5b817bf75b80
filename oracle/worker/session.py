"""One loaded side, running the batches that it is sent."""

from __future__ import annotations

import os
import sys
from collections import deque
from time import perf_counter

from oracle.adapter import Unavailable, context, observed
from oracle.errors import OracleError
from oracle.values.messages import message_of
from oracle.values.node import SCALARS, headroom
from oracle.values.payload import unpack
from oracle.values.wire import load_frozen
from oracle.worker import untimed
from oracle.worker.answers import Answers, forget_extras, remarks
from oracle.worker.identity import identity_of, implementation, module_of, package_version, stateful
from oracle.worker.intake import intake_of
from oracle.worker.loading import load_side, resolve
from oracle.worker.targets import bundled_kind
from oracle.worker.wrappers import innermost, overrides, run_one
from oracle.worker.written.watch import NOTICEABLE, Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from oracle.worker.protocol import Counter, Hook, Preparation, RawAnswer, Settings

BETWEEN_CASES = -1
SLICE = 0.05
"""Seconds after which a worker hands in what it has, and gives the rest of its batch back to be shared out."""


def run_hooks(hooks: Sequence[Hook]) -> None:
    """Call each hook with its arguments."""
    for hook, args in hooks:
        resolve(hook)(*args)


def prepare(settings: Preparation, counter: Counter) -> Watch:
    """Do what must come before the side is imported. Returns the watch over the files that it writes."""
    vars(context).update(settings["context"])
    headroom.depth = max(headroom.depth, settings["max_depth"])
    run_hooks(settings["before"])
    return Watch(settings["files"], counter)


class Session:
    """Loads a side, sets it up and runs its cases. `counter[0]` says which case of a batch is running."""

    def __init__(self, settings: Settings, counter: Counter, prepared: Watch | None = None) -> None:
        self._watch = prepared or prepare(settings, counter)
        adapter = load_side(settings["target"], settings["args"], settings["options"])
        self._implementation = implementation(adapter)
        self._identity = identity_of(self._implementation)
        for wrapper, args in settings["wrap"]:
            adapter = resolve(wrapper)(adapter, *args)
        self.adapter = adapter
        self.answers = Answers(adapter, dict(settings))
        self.batched = overrides(adapter, "run_batch")
        self.forked = False
        self._counter = counter
        adapter.setup()
        observed.clear()
        self._watch.loaded(innermost(adapter))

    def hello(self) -> dict[str, Any]:
        kind = bundled_kind(self._implementation)
        home = innermost(self.adapter).home if kind else None
        adapter, module = self.adapter, home or module_of(self._implementation)
        version = adapter.version() or package_version(module)
        bundled = kind not in (None, "scenario") and not home
        return {
            "name": adapter.name,
            "version": None if version is None else str(version),
            "file": getattr(self._implementation, "loaded_file", None)
            if bundled
            else getattr(module, "__file__", None),
            "python": None if bundled else sys.version.split()[0],
            "identity": adapter.identity() or self._identity,
            "max_workers": 1 if stateful(self._implementation) else adapter.max_workers,
            "batched": self.batched,
            "in_turn": adapter.in_turn,
            "notes": tuple(adapter.notes),
            "repeatable": adapter.repeatable,
            "reproduces": overrides(innermost(adapter), "reproduction"),
            "shrinkable": adapter.shrinkable,
            "takes_class_files": adapter.takes_class_files,
            **intake_of(adapter),
        }

    def run(
        self, ids: Sequence[str], payloads: Sequence[bytes], *, reproducing: bool = False, followed: bool = False
    ) -> Iterator[tuple[list[RawAnswer], bool]]:
        """The answers in one or more lots, each with whether it is the last. Cases may be left over."""
        context.case_ids = ids
        if reproducing:
            yield [self._reproduction(payloads[0])], True
            return
        untimed.running[:] = [self._counter]
        try:
            self._watch.begin_batch(repeatable=self.adapter.repeatable)
            if self.batched:
                yield from self._together(payloads)
            elif followed:
                from oracle.worker.routes import following

                with following(self.adapter.run) as run:
                    answers = self._one_by_one(run, payloads, self._counter)
                yield answers, True
            else:
                yield self._one_by_one(self.adapter.run, payloads, self._counter), True
        finally:
            untimed.running.clear()
            self._watch.end_batch()
            self._counter[0] = BETWEEN_CASES

    def _reproduction(self, payload: bytes) -> RawAnswer:
        context.position = 0
        try:
            line = self.adapter.reproduction(_unpack(payload))
        except Exception:  # as for an input that the side does not support; the finding stands without a line
            line = None
        return {"kind": "returned", "remarks": {"reproduction": line} if line else {}}

    def _one_by_one(
        self, run: Callable[[object], object], payloads: Sequence[bytes], counter: Counter
    ) -> list[RawAnswer]:
        answers = self.answers
        results: list[RawAnswer] = []
        answer: RawAnswer
        returned, watch = answers.returned, self._watch
        slow: list[tuple[int, object]] = []
        # A case that must not be run twice is handed in at once, so that a later crash cannot lose it.
        started = perf_counter()
        deadline = started + (SLICE if self.adapter.repeatable else 0)
        for position, payload in enumerate(payloads):
            counter[0] = context.position = position
            argument = _unpack(payload)
            if watch.alone:
                watch.begin_alone(argument)
            try:
                output = run(argument)
            except BaseException as error:
                output, answer = None, answers.raised(error)
            else:
                answer = returned(output)
            if self.forked:
                os._exit(0)  # the side forked and this is its child, which must not answer too
            if type(argument) not in SCALARS:
                answer = answers.with_argument(answer, payload, argument)
            now = perf_counter()
            if watch.stirred:
                if not watch.settle(argument, output):
                    break
            elif now - started > NOTICEABLE:
                # Keeping outputs alive is slow, and a bare answer holds the output whole.
                slow.append((position, None if type(answer) is bytes else output))
            results.append(answers.with_extras(answer) if remarks or observed else answer)
            del output  # or a large one would stay, and be searched for garbage, while the next is made
            if now > deadline:
                break
            started = now
        forget_extras()
        # A case that wrote while other workers ran is left over with those after it, and next time it runs alone.
        if slow and watch.may_have_written():
            for position, output in slow:
                value = load_frozen(answer) if isinstance(answer := results[position], bytes) else output
                if watch.alone or not watch.settle(_unpack(payloads[position]), value):
                    del results[position:]
                    break
        return results or self._one_by_one(run, payloads[:1], counter)

    def _together(self, payloads: Sequence[bytes]) -> Iterator[tuple[list[RawAnswer], bool]]:
        arguments = [_unpack(payload) for payload in payloads]
        self._counter[0] = context.position = done = 0
        lot: list[RawAnswer] = []
        deadline = perf_counter() + SLICE
        answers, watch = self.answers, self._watch
        outputs = iter(()) if watch.alone else self._outputs(arguments)
        for output in outputs:
            answer = answers.raised(output) if isinstance(output, BaseException) else answers.returned(output)
            if type(arguments[done]) not in SCALARS:
                answer = self.answers.with_argument(answer, payloads[done], arguments[done])
            if not watch.settle(arguments[done], output, in_batch=True):
                deque(outputs, 0)  # the cases that are under way must end before any is run alone
                watch.discard()
                break
            lot.append(self.answers.with_extras(answer) if observed else answer)
            done += 1
            self._counter[0] = min(done, len(payloads) - 1)
            if done < len(payloads) and (perf_counter() > deadline or not self.adapter.repeatable):
                yield lot, False
                lot, deadline = [], perf_counter() + SLICE
        ids = context.case_ids
        observed.clear()  # of a case that the batch did not finish
        for position in range(done, len(payloads)):
            yield lot, False
            self._counter[0], context.case_ids = position, ids[position : position + 1]
            lot = self._one_by_one(lambda argument: run_one(self.adapter, argument), [payloads[position]], [0])
        yield lot, True

    def _outputs(self, arguments: list[object]) -> Iterator[object]:
        """What `run_batch` gives, up to where it raises."""
        count = 0
        try:
            for output in self.adapter.run_batch(list(arguments)):
                count += 1
                if count > len(arguments):
                    break
                yield output
        except (OracleError, Unavailable, GeneratorExit):
            raise
        except BaseException as error:
            if len(arguments) == 1 and not count:
                yield error
            return
        if count != len(arguments):
            given = "more" if count > len(arguments) else count
            name = type(innermost(self.adapter)).__name__
            raise OracleError(f"{name}.run_batch gave {given} outputs for {len(arguments)} inputs")


def _unpack(payload: bytes) -> object:
    try:
        return unpack(payload)
    except Exception as error:
        hint = "its class must be importable where the side runs"
        raise OracleError(f"cannot receive case {context.case_id}: {message_of(error)}", hint=hint) from None
