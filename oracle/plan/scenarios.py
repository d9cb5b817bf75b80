"""Sets a comparison up for sides that are scenarios."""

from attrs import evolve

from oracle.plan.comparison import Comparison
from oracle.plan.sides import Side
from oracle.triage.stepwise import Stepwise


def is_scenario(side: Side) -> bool:
    return side.kind == "scenario"


def stepwise(comparison: Comparison) -> Comparison:
    """The comparison, judged step by step if a side of it is a scenario."""
    if not any(map(is_scenario, comparison.sides)):
        return comparison
    options = comparison.options
    sides = tuple(
        parsing_steps(side, options.decoding, messages=options.errors == "message") for side in comparison.sides
    )
    features = {**comparison.features, "scenario inputs": {}}
    from_hints = comparison.inputs is None and not (
        options.corpus or options.cases or options.generate or options.grammar
    )
    if from_hints and all(map(is_scenario, sides)):
        features["untried steps"] = {}
    return evolve(comparison, sides=sides, criterion=Stepwise(), features=features)


def parsing_steps(side: Side, parse: str | None, *, messages: bool = False) -> Side:
    """--parse and --errors message are for what each step gives, which only the scenario sees."""
    if not ((parse or messages) and is_scenario(side)):
        return side
    return evolve(side, wrap=(("oracle.worker.scenarios.side:reading", (parse, messages)), *side.wrap))
