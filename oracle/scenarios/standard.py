"""Judges two runs of a scenario by the first step at which they part."""

from typing import Any

from attrs import evolve

from oracle.core.outcomes import Kind, Outcome
from oracle.core.rules import Rules
from oracle.core.values.node import Node
from oracle.core.values.payload import Foreign, unpack_builtin
from oracle.core.values.render import render
from oracle.core.verdict import Verdict
from oracle.engine.comparison import Comparison
from oracle.engine.sides import Side
from oracle.triage.standard import Standard, Trial

_SHORT = 40


def is_scenario(side: Side) -> bool:
    if isinstance(side.side, str):
        return side.side.startswith("scenario:")
    return type(side.side).__module__ == "oracle.scenarios.side"


def stepwise(comparison: Comparison) -> Comparison:
    """The comparison, judged step by step if a side of it is a scenario."""
    if not any(map(is_scenario, comparison.sides)):
        return comparison
    sides = tuple(parsing_steps(side, comparison.options.parse) for side in comparison.sides)
    return evolve(comparison, sides=sides, standard=Stepwise())


def parsing_steps(side: Side, parse: str | None) -> Side:
    """--parse is for what each step gives, which only the scenario sees."""
    if not (parse and is_scenario(side)):
        return side
    return evolve(side, wrap=(("oracle.scenarios.side:parsing", (parse,)), *side.wrap))


class Stepwise(Standard):
    def judge(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        # Once the states have parted, later steps differ for the same reason.
        verdict = super().judge(subject, reference, rules)
        first = [each for each in verdict.differences if each.path[:2] == verdict.differences[0].path[:2]]
        return evolve(verdict, differences=tuple(first))

    def gave_values(self, subject: Outcome, reference: Outcome) -> bool:
        """Steps that only give None or raise show nothing of the state."""
        if not subject.kind is reference.kind is Kind.RETURNED:
            return False
        trace = subject.value
        if type(trace) is not list or not all(type(step) is dict for step in trace):
            return True  # a normalizer has reshaped it
        return any(result is not None and not _raised(result) for step in trace for result in step.values())

    def title(self, trial: Trial, usual: str) -> str:
        path = trial.verdict.differences[0].path if trial.verdict.differences else ()
        if [kind for kind, _ in path[:3]] != ["start", "index", "key"]:
            return usual
        index, name = path[1][1], path[2][1]
        try:
            ours, theirs = (side.value[index][name] for side in (trial.subject, trial.reference))
        except LookupError:
            return usual
        if not (_raised(ours) or _raised(theirs)) and max(len(render(x, 99)) for x in (ours, theirs)) > _SHORT:
            return f"at step {index + 1}, {_call(trial, index, name)}, {usual}"
        return f"at step {index + 1}, {_call(trial, index, name)}, {_does(ours)} where the reference {_does(theirs)}"

    def hints(self, trial: Trial, usual: list[str]) -> list[str]:
        if "NoSuchStep" in (trial.subject.error, trial.reference.error):
            return ["to run only the model's methods, make the inputs oracle.steps(Model)"]
        return usual

    def reported(self, entry: dict[str, Any]) -> dict[str, Any]:
        for reason in entry["hollow"]:
            if reason["check"] == "min-values":
                reason["hint"] = "a scenario counts once a step returns a value; include steps that read the state"
        return entry


def _raised(result: Any) -> bool:
    return type(result) is Node and result.type == "Raised"


def _does(result: Any) -> str:
    return f"raises {result.attrs['error']}" if _raised(result) else f"returns {render(result, _SHORT)}"


def _call(trial: Trial, index: int, name: str) -> str:
    try:
        step = unpack_builtin(trial.payload)[index]
    except (Foreign, LookupError, TypeError):
        return name
    if type(step) in (list, tuple) and step[:1] == type(step)([name]):
        return f"{name}({', '.join(f'{argument!r:.{_SHORT}}' for argument in step[1:])})"
    return f"{step!r:.{_SHORT}}"
