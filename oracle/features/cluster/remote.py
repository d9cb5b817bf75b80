"""What runs on a Dask worker: our own `Runner`, so that a side is isolated just as in a plain run."""

import pickle
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from attrs import Factory, define, evolve

from oracle.core.outcomes import Answer
from oracle.environments.side_variables import switches
from oracle.environments.side_version import build_of, difference
from oracle.errors import OracleError
from oracle.features.cluster.messages import Abandon, Answered, Leave, Load, Order, Refusal, Run
from oracle.runner.feed import Feed
from oracle.runner.launch import Launch, Limits
from oracle.runner.loop import Runner

_SLICE_SECONDS = 1.0
_IDLE_SECONDS = 120.0
_SWEEP_SECONDS = 5.0


class _Slice(Feed):
    """Takes no more cases once it has had its time, so that no case is begun and then handed back."""

    def __init__(self, *, detailed: bool, repeating: bool) -> None:
        super().__init__(detailed=detailed, repeating=repeating)
        self._deadline = time.monotonic() + _SLICE_SECONDS
        self._reached = 0

    def deliver(self, start: int, answers: list[Answer]) -> None:
        super().deliver(start, answers)
        self._reached = max(self._reached, start + len(answers))

    def wants(self, start: int) -> bool:
        # A crash takes with it the answers to the cases just before it, and those must be made up.
        return start < max(self._reached, 1) or (time.monotonic() < self._deadline and super().wants(start))


class Station:
    """A runner with one side loaded. One task uses it at a time."""

    def __init__(self, order: Order) -> None:
        self.order = order
        self.idle_since: float | None = None
        self.wanted = True
        self._stack = ExitStack()

    def open(self) -> None:
        launch, limits = _placed_here(self.order)
        self._runner = self._stack.enter_context(Runner(limits))
        self._runner.on_tick = self._check_wanted
        # A host would stay on this machine after the run, for as long as Dask's worker does.
        self._pool = self._runner.pool(evolve(launch, own_import=True))
        if found := difference(self.order.build, build_of(self._runner, launch, self._pool.ready())):
            hint = "give every worker the same code, packages and variables as this machine"
            raise OracleError(f"{launch.name} is another version there: {found}", hint=hint)

    def run(self, batch: Run) -> Answered:
        pool, feed = self._pool, _Slice(detailed=batch.detailed, repeating=batch.repeating)
        started, seconds = time.monotonic(), pool.seconds
        pool.submit(feed, batch.ids, batch.payloads)

        def over() -> bool:
            # Handing back the rest lets other workers share slow cases, and lets the parent stop a run of hangs.
            done = len(feed.ready)
            return done == len(batch.ids) or not (feed.wants(done) or any(worker.span for worker in pool.workers))

        self._runner.run_until(over)
        pool.cancel(feed)
        return Answered(feed.ready, pool.seconds - seconds, time.monotonic() - started, pool.repeatable, pool.notes)

    def close(self, *, in_haste: bool = False) -> None:
        """In haste, the side gets only a moment to tear down, and what it says is not heard."""
        self.wanted = True
        if in_haste:
            self._stack.__exit__(OracleError, OracleError("the run has ended"), None)
        else:
            self._stack.close()

    def _check_wanted(self) -> None:
        if not self.wanted:
            raise OracleError("the run has ended")


@define
class Stations:
    """All the stations of this process, which has a thread for each task."""

    _all: list[Station] = Factory(list)
    _lock: threading.Lock = Factory(threading.Lock)
    _sweeping: bool = False

    @contextmanager
    def borrowed(self, order: Order) -> Iterator[Station]:
        with self._lock:
            idle = next((each for each in self._all if each.idle_since and each.order == order), None)
            station = idle or Station(order)
            station.idle_since = None
            self._all += [] if idle else [station]
            if not self._sweeping:
                self._sweeping = True
                threading.Thread(target=self._sweep, name="oracle-sweep", daemon=True).start()
        failed = True
        try:
            if not idle:
                station.open()
            yield station
            failed = False
        finally:
            with self._lock:
                if ended := failed or not station.wanted:
                    self._all.remove(station)
                station.idle_since = time.monotonic()
            if ended:
                station.close(in_haste=True)

    def dismiss(self, chosen: Callable[[Station], bool], *, in_haste: bool) -> None:
        """Close the chosen stations. One that is in use is closed by its task."""
        with self._lock:
            for station in filter(chosen, self._all):
                station.wanted = False
            idle = [station for station in self._all if station.idle_since and not station.wanted]
            self._all = [station for station in self._all if station not in idle]
        with ExitStack() as stack:
            for station in idle:
                stack.callback(station.close, in_haste=in_haste)

    def _sweep(self) -> None:
        """A run whose machine was lost cannot say that it is over. One that is only slow loads its side again."""
        while True:
            time.sleep(_SWEEP_SECONDS)
            with suppress(OracleError, OSError):
                self.dismiss(_forgotten, in_haste=True)


def _forgotten(station: Station) -> bool:
    return station.idle_since is not None and time.monotonic() - station.idle_since > _IDLE_SECONDS


_stations = Stations()


def serve(request: bytes, where: str) -> bytes | Refusal:
    """The reply to one request of the parent's, or why there is none, with a hint."""
    reply = None
    try:
        match pickle.loads(request):
            case Load(order):
                with _stations.borrowed(order):
                    pass
            case Run(order) as batch:
                with _stations.borrowed(order) as station:
                    reply = station.run(batch)
            case Leave(order):
                _stations.dismiss(lambda station: station.order == order, in_haste=False)
            case Abandon(scratch):
                _stations.dismiss(lambda station: station.order.scratch == scratch, in_haste=True)
    except OracleError as error:
        return f"on {where}: {error.message}", error.hint
    except (ImportError, OSError) as error:
        return f"on {where}: {error}", "give every worker the same packages as this machine, and room on its disk"
    return pickle.dumps(reply, 5)


def _placed_here(order: Order) -> tuple[Launch, Limits]:
    """Where this machine lacks the run's folder, the worker's own current folder stands for it."""
    # An empty value counts as none, for all of these but TZ.
    unset = dict.fromkeys(switches().keys() - {"TZ"}, "")
    launch, root = evolve(order.launch, env={**unset, **order.switches, **order.launch.env}), order.limits.root
    if launch.environment and not order.scratch.is_dir():
        message = f"{launch.name} needs an environment that only the run's own machine has"
        raise OracleError(message, hint="spread this comparison with --shard instead")
    if root.is_dir():
        return launch, order.limits

    def moved(path: Path | None) -> Path | None:
        return Path.cwd() / path.relative_to(root) if path and path.is_relative_to(root) else path

    return evolve(launch, cwd=moved(launch.cwd), root=moved(launch.root)), evolve(order.limits, root=Path.cwd())
