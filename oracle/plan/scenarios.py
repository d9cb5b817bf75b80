"""Sets a comparison up for sides whose cases are sequences: scenarios, and HTTP sides."""

from attrs import evolve

from oracle.plan.comparison import Comparison
from oracle.plan.options.declare import Role
from oracle.plan.sides import Side
from oracle.worker.targets import WEB


def is_scenario(side: Side) -> bool:
    return side.kind == "scenario"


def may_play_requests(comparison: Comparison) -> bool:
    """Whether a case of it may be a sequence of HTTP requests."""
    kinds = {kind for side in comparison.sides for kind in (side.kind, getattr(side.side, "side_kind", None))}
    recorded = any(".har" in path.lower() for path in comparison.options.cases)
    return bool(kinds & {"scenario", *WEB} or recorded or comparison.options.openapi)


def stepwise(comparison: Comparison) -> Comparison:
    """The comparison, judged step by step if its cases may be sequences."""
    if not may_play_requests(comparison):
        return comparison
    from oracle.triage.exchanges import Exchanges, ExchangesOrSteps

    if not any(map(is_scenario, comparison.sides)):
        return evolve(comparison, criterion=Exchanges())
    options = comparison.options
    sides = tuple(
        parsing_steps(side, options.decoding, messages=options.errors == "message") for side in comparison.sides
    )
    features = {**comparison.features, "scenario inputs": {}}
    from_hints = comparison.inputs is None and not any(options.values_with(Role.INPUTS).values())
    if from_hints and all(map(is_scenario, sides)):
        features["untried steps"] = {}
    return evolve(comparison, sides=sides, criterion=ExchangesOrSteps(), features=features)


def parsing_steps(side: Side, parse: str | None, *, messages: bool = False) -> Side:
    """--parse and --errors message are for what each step gives, which only the scenario sees."""
    if not ((parse or messages) and is_scenario(side)):
        return side
    return evolve(side, wrap=(("oracle.worker.scenarios.side:reading", (parse, messages)), *side.wrap))
