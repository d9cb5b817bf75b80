"""Laws that the user writes: invariants and relations. Standard library of Python 3.9 only."""

from __future__ import annotations

import dis
from collections.abc import Collection, Iterator, Mapping

from oracle.adapter import Adapter, Unsupported, context
from oracle.errors import OracleError, nearest
from oracle.values.payload import pack
from oracle.worker.answers import remark, remarks
from oracle.worker.errors import out_of_scope
from oracle.worker.laws.wrappers import NEVER_CALLED, NO_PREMISE, UNCHANGED, Trying, breach, mention, placeholder, shown
from oracle.worker.loading import resolve
from oracle.worker.outputs import NOT_A_VERDICT, copied, described

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_KINDS = ("equal", "subset", "superset")
_CALLS_SHOWN = 6


class Relation:
    """How the output must change when the input is transformed."""

    def __init__(self, transform: Any, holds: Any, when: Any) -> None:
        self.transform, self.holds, self.when = transform, holds, when
        self.__name__ = getattr(transform, "__name__", "transform")

    def __call__(self, input: object) -> object:
        """The transformed input. One that is the same as before would prove nothing."""
        premise(self.when is None or self.when(copied(input)))
        transformed = self.transform(copied(input))
        if pack(transformed) == pack(copied(input)):
            raise Unsupported(UNCHANGED)
        return transformed


def relation(
    transform: Callable[[Any], Any],
    holds: str | Callable[[object, object], object] = "equal",
    *,
    when: Callable[[Any], Any] | None = None,
) -> Relation:
    """A metamorphic law: the output for `transform(input)` is "equal" to the output for `input`, a "subset" or a
    "superset" of it, or such that `holds(before, after)`. It applies to the inputs for which `when(input)` is true.
    """
    if not callable(holds) and holds not in _KINDS:
        raise OracleError(
            f"a relation cannot hold as {holds!r}", hint=f"give a function, or {nearest(str(holds), _KINDS)}"
        )
    if not callable(transform) or not (when is None or callable(when)):
        raise OracleError("a relation's transform and when must be functions of the input")
    return Relation(transform, holds, when)


def premise(condition: object) -> None:
    """Inside an invariant or a relation: the law says nothing of this case unless `condition` is true."""
    if not condition:
        raise Unsupported(NO_PREMISE)


class _UsersLaw(Trying):
    rewrites_cases = True  # a law may call the side with any input

    def __init__(self, inner: Adapter, parse: str | None, law: Any, name: str) -> None:
        super().__init__(inner, parse)
        self.law, self.law_name = resolve(law), name
        if not callable(self.law):
            raise OracleError(f"the {name} is a {type(self.law).__name__}, not a function")
        self.sides_error: BaseException | None = None

    def require(self, claim: Any, *args: Any) -> None:
        title = f"breaks the {self.law_name}"
        try:
            result = claim(*args)
            result = self.outputs.finished(result) if hasattr(result, "__await__") else result
        except NOT_A_VERDICT:
            raise
        except AssertionError as error:
            if error is self.sides_error:
                raise
            return breach(title, described(error))
        except Exception as error:
            if error is self.sides_error or out_of_scope(error):
                raise
            return breach(f"{title}, which raises {type(error).__name__}", described(error))
        if isinstance(result, Iterator) or (isinstance(result, Collection) and getattr(result, "ndim", None) != 0):
            # (False, "why") and a generator of False are both true.
            hint = "return True or False: put it in all(...), any(...) or bool(...)"
            raise OracleError(f"the {self.law_name} returned a {type(result).__name__}", hint=hint)
        if result is None and not _only_asserts(claim):
            return breach(title, "it returned None; it must return True, or only assert")
        return None if result is None or result else breach(title)


def _only_asserts(function: object) -> bool:
    """Whether None means "holds". From a failed re.match, or a forgotten return, it does not."""
    code = getattr(getattr(function, "func", function), "__code__", None)
    if code is None:
        return False
    steps = list(dis.get_instructions(code))
    for before, step in zip(steps, steps[1:]):
        gives = step if step.opname == "RETURN_CONST" else before if step.opname == "RETURN_VALUE" else None
        if gives and (gives.argval is not None or "CONST" not in gives.opname):
            return False
    return any(step.opname == "RAISE_VARARGS" for step in steps) or any("assert" in name for name in code.co_names)


class Invariant(_UsersLaw):
    """Calls the user's function with each input and its output, and notes a breach unless it holds."""

    def run(self, input: object, /) -> object:
        given = copied(input)
        output = self.answer(input)
        self.require(self.law, given, output)
        return output


class Related(_UsersLaw):
    """The subject of a relation. Equality is left to the engine, for its rules and its account of the difference."""

    def __init__(self, inner: Adapter, parse: str | None, law: Any, name: str, is_transform: bool, *_: Any) -> None:
        super().__init__(inner, parse, law, name)
        if is_transform and not isinstance(self.law, Relation):
            self.law = relation(self.law)
        self.by_equality = isinstance(self.law, Relation) and self.law.holds == "equal"

    def run(self, input: object, /) -> object:
        if not isinstance(self.law, Relation):
            return self._across_calls(input)
        try:
            transformed = self.law(input)
        except NOT_A_VERDICT:
            raise
        except Exception as error:
            if out_of_scope(error):
                raise
            breach(
                f"cannot be tried: the transform of the {self.law_name} raises {type(error).__name__}", described(error)
            )
            return None
        mention("became", transformed)
        if self.by_equality:
            return self.answer(transformed)
        before = self.answer(copied(input))
        try:
            after = self.answer(transformed)
        except NOT_A_VERDICT:
            raise
        except Exception as error:
            if out_of_scope(error):
                raise
            breach(f"breaks the {self.law_name}: it raises on the transformed input", described(error))
            return before
        mention("which gave", after)
        if callable(self.law.holds):
            self.require(self.law.holds, before, after)
        else:
            self._contains(before, after)
        return before

    def _contains(self, before: Any, after: Any) -> None:
        part, whole, verb = (after, before, "gains") if self.law.holds == "subset" else (before, after, "loses")
        part, whole = self._members(part), self._members(whole)
        try:
            whole = set(whole)
            strays = [member for member in part if member not in whole]
        except TypeError:
            whole = list(whole)
            strays = [member for member in part if member not in whole]
        if strays:
            breach(f"breaks the {self.law_name}: the output is not a {self.law.holds}", f"it {verb} {shown(strays)}")

    def _members(self, output: Any) -> Any:
        if isinstance(output, (str, bytes)):
            return output.splitlines()
        if not isinstance(output, Collection):
            message = f"the {self.law_name} asks for a {self.law.holds}, but the side gave {type(output).__name__}"
            raise OracleError(message, hint="give a function of the two outputs in its place")
        return list(output.items() if isinstance(output, Mapping) else output)

    def _across_calls(self, input: object) -> object:
        outputs: list[object] = []

        def call(*args: object) -> object:
            case = args[0] if len(args) == 1 else args
            try:
                outputs.append(self.answer(copied(case)))
            except Exception as error:
                self.sides_error = error
                outputs.append(described(error))
                raise
            finally:
                if context.repeating and 0 < len(outputs) <= _CALLS_SHOWN:
                    remark("shown", "call", f"{shown(case, 80)} gave {shown(outputs[-1], 110)}")
            return outputs[-1]

        self.require(self.law, call, copied(input))
        if not outputs and "breaches" not in remarks:
            raise Unsupported(NEVER_CALLED)
        return outputs[0] if len(outputs) == 1 else outputs


class Untransformed(Related):
    """The reference of a relation."""

    def run(self, input: object, /) -> object:
        return self.answer(copied(input)) if self.by_equality else placeholder(f"the {self.law_name} holds")
