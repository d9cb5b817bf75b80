"""What makes new inputs in a search: one maker for each strategy, and one for all the inputs that were listed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from attrs import evolve

from oracle.core.outcomes import Answer, outcome_of
from oracle.features.search.breeder import Breeder
from oracle.inputs.chained import Chain
from oracle.inputs.drawing import Drawing
from oracle.inputs.generated import Generated
from oracle.inputs.relay import Relay
from oracle.inputs.source import Source, Supply
from oracle.runner.feed import Feed
from oracle.runner.launch import Launch
from oracle.runner.pool import Pool
from oracle.triage.shrink_values import shrink_value
from oracle.values.payload import pack, unpack
from oracle.worker.drawing.language import Language

LISTED = "listed inputs"


class InputMaker(Drawing):
    """Asks worker processes for new inputs. They start just as those that draw from a strategy do."""

    def __init__(self, source: Generated | None, supply: Supply) -> None:
        self.source = source
        self.name = source.describe() if source else LISTED
        super().__init__(source.given if source else "st.none()", lambda: self.name, supply)

    def order(self, requests: Sequence[tuple[object, ...]]) -> Feed:
        """Ask without waiting. `reply` reads what arrives in the feed."""
        feed = Feed()
        self._pool.submit(feed, [""] * len(requests), [*map(pack, requests)])
        return feed

    def reply(self, answer: Answer) -> Any:
        return self._reply(outcome_of(answer))

    def cancel(self, feed: Feed) -> None:
        self._pool.cancel(feed)

    def shrink(self, genome: bytes, payload: bytes, keeps: Callable[[bytes], bool], budget: int) -> bytes:
        """The smallest payload of the strategy that `keeps` accepts."""
        if self.source and isinstance(self.source.given, Language):
            return self.shrunk((genome, 0), payload, keeps, budget)
        # Hypothesis's shrinker is slow to cut tokens out of text, so the choices are first shrunk as plain values.
        tries = 0
        for place in range(len(unpack(genome))):
            choices = unpack(genome)
            if place >= len(choices) or not isinstance(choices[place], str | bytes):
                continue
            steps, kept = shrink_value(choices[place]), None
            with suppress(StopIteration):
                while (tries := tries + 1) < 2 * budget:
                    choices[place] = steps.send(kept)  # type: ignore[arg-type]
                    [child] = self.ask("revive", [pack(choices)])
                    if kept := bool(child and unpack(child[0]) == choices and keeps(child[1])):
                        genome, payload = child
        if [type(choice) for choice in unpack(genome)] in ([str], [bytes]):
            return payload
        return self.shrunk((genome, 0), payload, keeps, budget)

    def _start(self, launch: Launch) -> Pool:
        return super()._start(evolve(launch, target=Breeder if launch.forked else f"{Breeder.__module__}:Breeder"))


def strategies_in(source: Source) -> list[Generated]:
    """The strategies among a run's inputs."""
    while isinstance(source, Relay):  # under --faults too, a search starts from the inputs as they were
        source = source.source
    return [leaf for leaf in Chain([source]).leaves if isinstance(leaf, Generated)]
