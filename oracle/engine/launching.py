"""Turns a comparison's sides and options into what the runner takes."""

import os
from pathlib import Path

from attrs import evolve

from oracle.environments.today import on_source
from oracle.plan.options.record import Options
from oracle.plan.sides import Side
from oracle.runner.launch import UNPACKED, Hook, Launch, Limits

_WITH_STDERR: Hook = ("oracle.adapters.command:comparing_stderr", ())


def limits_for(options: Options, root: Path) -> Limits:
    """The runner's limits, from the options."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    shared = evolve(options, jobs=options.jobs or cores).shared_with(Limits)
    return Limits(root=root, cache=not options.no_cache, **shared)


def launch_for(side: Side, name: str, options: Options, root: Path) -> Launch:
    """How to start a side. Where it names an environment, that is built now."""
    cwd = (root / side.cwd).resolve() if side.cwd else None
    mapped: list[Hook] = [("oracle.worker.wrappers:Mapped", (side.map,))] if side.map else []
    launch = Launch(
        target=side.target if side.serve is None else f"serve: {side.serve}",
        options=side.options if side.serve is None else {**side.options, "url": side.target},
        name=name,
        env=side.env,
        cwd=cwd,
        root=cwd,
        fresh=side.fresh,
        own_import=side.fresh,
        hash_seed=side.hash_seed,
        wrap=(
            *([_WITH_STDERR] if options.stderr else []),
            *([UNPACKED] if options.unpack else []),
            *mapped,
            *side.wrap,
        ),
        parse=None if side.parsed else options.decoding,
        normalize=options.normalize,
        labels=options.labels,
        messages=options.errors == "message",
        public=options.public,
    )
    if not side.environment:
        return on_source(launch, cwd or root, in_process=options.in_process)
    from oracle.environments.resolve import in_environment

    launch = in_environment(
        launch, side.environment, root=root, build=side.build or options.build, cache=not options.no_cache
    )
    return on_source(launch, cwd or root, at_revision="git" in side.environment)
