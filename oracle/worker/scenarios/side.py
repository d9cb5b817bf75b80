"""A side that plays a sequence of calls on a fresh object or session. Standard library of Python 3.9 only."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import ItemsView, KeysView, ValuesView
from contextlib import contextmanager, suppress

from oracle.adapter import Adapter, Failed, Rejected, context, observed
from oracle.errors import OracleError
from oracle.values.error_state import state_of
from oracle.values.freeze import Freezer
from oracle.values.messages import message_of, without_addresses
from oracle.values.node import SCALARS
from oracle.values.wire import dump_frozen
from oracle.worker.errors import out_of_scope
from oracle.worker.identity import identity_of
from oracle.worker.intake import WHOLE_CASE, intake_of
from oracle.worker.loading import Function, find_side, load_side
from oracle.worker.outputs import NOT_A_VERDICT, Outputs, copied, described
from oracle.worker.targets import WEB, parse_target
from oracle.worker.wrappers import innermost, run_one

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

CONSTRUCT = "__init__"


class Raised:
    """What a step raised. The scenario goes on, since what an error leaves behind is behaviour too."""

    def __init__(self, error: BaseException, output: object, *, message: bool) -> None:
        kind = getattr(error, "kind", None) if isinstance(error, (Rejected, Failed)) else None
        self.error = kind or type(error).__name__
        if message:
            self.message = without_addresses(message_of(error))
        if output is not None:
            self.output = output


class Scenario(Adapter):
    """Each case is a list of steps, and its output is what each step gave.

    `target` is a class or another maker of objects, whose steps are (method, *arguments). Or it is a worker, service
    or other adapter, whose steps are its cases; `reset` is then a case that brings a server back to its start.
    Other keywords go to the class or the adapter.
    """

    side_kind = "scenario"

    def __init__(self, target: Any, *, reset: Any = None, **options: Any) -> None:
        self._target, self._reset, self._options = target, reset, options
        self._was_repeatable = True
        self.parse: str | None = None
        self.messages = False
        named = target if isinstance(target, str) else getattr(target, "__name__", type(target).__name__)
        if "://" in named:
            from oracle.support.secrets import hide_in_url

            named = hide_in_url(named)
        self.name = f"scenario:{named}"
        self.run = _Play(self)  # type: ignore[method-assign]

    @staticmethod
    def import_libraries(side: str) -> None:
        if (target := parse_target(side)).bundled and not target.code:
            find_side(side)

    @functools.cached_property
    def inner(self) -> Adapter:
        return load_side(self._target, (), self._options)

    @property
    def maker(self) -> Any:
        """The class or factory, or None for a service."""
        return self.inner.function if isinstance(self.inner, Function) else None

    @property
    def repeatable(self) -> bool:  # type: ignore[override]
        return self._reset is not None or (self._was_repeatable and self.inner.repeatable)

    @property
    def max_workers(self) -> int | None:  # type: ignore[override]
        return 1 if self._reset is not None else self.inner.max_workers

    def setup(self) -> None:
        if self.inner.side_kind == "sql":
            raise OracleError("a database forgets each case", hint="drop scenario:, and make each case a whole script")
        if self._reset is not None and self.maker:
            raise OracleError("reset is for a service, and a class is made anew for each scenario", hint="drop reset")
        if self._reset is not None:
            context.repeat_requests = True  # whoever can reset the server may change it again
            if self.inner.side_kind in WEB:
                vars(self.inner)["reset"] = self._reset
        self.inner.setup()
        self._used = False
        self._outputs = Outputs(self.inner, self.parse)
        self.notes = [] if self.maker else list(self.inner.notes)
        if self._reset is None and not self.maker and not hasattr(self.inner, "session"):
            self.notes.append("it is set up anew for each scenario; state that a server keeps needs the option reset")

    def teardown(self) -> None:
        self.inner.teardown()

    def version(self) -> str | None:
        return self.inner.version()

    def identity(self) -> str:
        return f"scenario:{self.inner.identity() or identity_of(self.maker or self.inner)}"

    def case_check(self) -> tuple[Any, ...]:
        check = intake_of(self.inner).get("case_check")
        return ("steps", *check) if check else ()

    @property
    def argument_keys(self) -> tuple[str, ...]:
        return (WHOLE_CASE,) if getattr(self.inner, "argument_keys", ()) else ()

    def play(
        self, steps: object, restore: Callable[[object], object] | None = None, at: int = -1
    ) -> list[dict[str, object]]:
        """With `restore`, the object is replaced before step number `at`."""
        if not isinstance(steps, (list, tuple)):
            raise Failed(f"a scenario is a list of steps, not {type(steps).__name__}", kind="NotAScenario")
        if self.maker:
            return self._on_object(steps, restore, at)
        if self._is_for_the_side(steps):
            return run_one(self.inner, steps)  # type: ignore[no-any-return]
        with self._session() as call:
            observed.pop("response", None)  # That of the reset is no part of the scenario.
            trace = []
            responses: dict[str, dict[int, object]] = {}
            for index, step in enumerate(steps):
                trace.append({_name(step): self._result(functools.partial(call, step))})
                for part, value in observed.pop("response", {}).items():
                    responses.setdefault(part, {})[index] = value
        if responses:
            context.observe("response", responses)
        return trace

    def _is_for_the_side(self, steps: object) -> bool:
        """Whether the steps are requests that carry ids, which an HTTP side plays by itself."""
        if self.inner.side_kind not in WEB:
            return False
        from oracle.worker.sequences.steps import carries_ids

        return carries_ids(steps)

    def reproduction(self, steps: object, /) -> str | None:
        from oracle.worker.sequences.steps import is_sequence

        return self.inner.reproduction(steps) if self.inner.side_kind in WEB and is_sequence(steps) else None

    def _on_object(self, steps: Any, restore: Callable[[Any], Any] | None, at: int) -> list[dict[str, Any]]:
        calls = [(step,) if isinstance(step, str) else step for step in copied(steps)]
        if not all(isinstance(call, (list, tuple)) and call and isinstance(call[0], str) for call in calls):
            raise Failed("a step is the name of a method, and then its arguments", kind="NotAScenario")
        given = bool(calls) and calls[0][0] == CONSTRUCT
        mutable = {index: _frozen(call) for index, call in enumerate(calls) if not SCALARS.issuperset(map(type, call))}
        states: dict[int, dict[str, object]] = {}
        thing = self._outputs.finished(_call(self.maker, calls[0][1:] if given else ()))
        trace: list[dict[str, object]] = [{CONSTRUCT: None}] * given
        for index, (name, *args) in list(enumerate(calls))[given:]:
            if restore and index == at:
                thing = restore(thing)
            if inspect.getattr_static(thing, name, None) is None and not hasattr(thing, name):
                raise Failed(f"it has no method {name!r}", kind="NoSuchStep")
            state: dict[str, object] = {}
            trace.append({name: self._result(functools.partial(_use, thing, name, args), state)})
            if state:
                states[index] = {"error": state}
        for index, before in mutable.items():
            if _frozen(calls[index]) != before:
                states.setdefault(index, {})["arguments"] = list(calls[index][1:])
        if not restore:
            context.observe("steps", states)
        return trace

    def _result(self, step: Callable[[], object], error_state: dict[str, object] | None = None) -> object:
        """What the step gave. If it raises, `error_state` is filled with what a caller could read from the error."""
        try:
            result = self._outputs.parsed(self._outputs.finished(step()))
        except (*NOT_A_VERDICT, _Miscalled):
            raise
        except Exception as error:
            if out_of_scope(error):
                raise
            output = self._outputs.parsed(error.output) if isinstance(error, Rejected) else None
            if isinstance(error, Failed) and error.output is not None and not self.maker:
                context.observe("response", {"failure": self._outputs.parsed(error.output)})
            if error_state is not None:
                error_state.update(copied(state_of(error, messages=self.messages)))
            return Raised(error, output, message=self.messages)
        if type(result) not in SCALARS:
            # Later steps may change what this one returned.
            with suppress(Exception):
                return copy.deepcopy(list(result) if isinstance(result, (KeysView, ValuesView, ItemsView)) else result)
        return result

    @contextmanager
    def _session(self) -> Iterator[Callable[[object], object]]:
        inner: Any = self.inner
        if self._reset is not None:
            try:
                run_one(inner, self._reset)
            except (Rejected, Failed) as error:
                raise OracleError(f"its reset was refused: {described(error)}", hint="check the option reset") from None
        elif getattr(inner, "has_sessions", False):
            with inner.session() as call:
                yield call
            return
        elif self._used:
            self._was_repeatable = self.repeatable
            inner.teardown()
            self.inner = inner = load_side(self._target, (), self._options)
            inner.setup()
        self._used = True
        yield functools.partial(run_one, inner)


def scenario(target: Any, *, reset: Any = None, **options: Any) -> Scenario:
    """A side that plays each case, a list of steps, on a new object of a class or in a new session of a service."""
    return Scenario(target, reset=reset, **options)


class _Play:
    """A scenario's `run`. Its signature says how to generate steps, where no inputs are named."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario

    def __call__(self, steps: object, /) -> list[dict[str, object]]:
        return self._scenario.play(steps)

    @property
    def __signature__(self) -> inspect.Signature:
        from oracle.worker.scenarios.steps import hint_for

        hint = hint_for(self._scenario.maker)
        return inspect.Signature([inspect.Parameter("steps", inspect.Parameter.POSITIONAL_ONLY, annotation=hint)])


class _Miscalled(Failed):
    """A step with the wrong number of arguments. Two sides that both say so have shown nothing."""


def _call(function: Any, args: Any) -> Any:
    try:
        return function(*args)
    except TypeError as error:
        try:
            inspect.signature(function).bind(*args)
        except TypeError:
            raise _Miscalled(str(error), kind="TypeError") from None
        except ValueError:
            pass  # it shows no signature
        raise


def _use(thing: object, name: str, args: list[object]) -> object:
    member = getattr(thing, name)
    result = _call(member, args) if callable(member) or args else member
    return "self" if result is thing and name != "__iter__" else result


def _frozen(value: object) -> bytes:
    return dump_frozen(Freezer(consume=False).whole(value))


def _name(step: object) -> str:
    return step[0] if isinstance(step, (list, tuple)) and step and isinstance(step[0], str) else "step"


def reading(adapter: Adapter, parse: str | None, messages: bool) -> Adapter:
    """A wrapper's stand-in that tells the scenario how to read what each step gives."""
    scenario: Any = innermost(adapter)
    scenario.parse, scenario.messages = parse, messages
    return adapter


def pickled(thing: object) -> object:
    """The object after a trip through pickle, for --restore."""
    import pickle

    return pickle.loads(pickle.dumps(thing))
