"""Lets a test's monkeypatches reach a side that is given as a string, which a fresh interpreter would not see."""

import gc
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from attrs import evolve

from oracle.runner.launch import Inherited, Launch
from oracle.worker.targets import parse_target

_NOT_THE_USERS = ("_pytest", "pytest", "oracle")


def with_patches(launches: list[Launch]) -> tuple[list[Launch], str | None]:
    """The launches, forked where a patch is active, and a note where patches cannot reach them."""
    named = [each for each in launches if not each.forked and parse_target(each.target).code]
    if not named or not any(_package(target) not in _NOT_THE_USERS for target in _patched_objects()):
        return launches, None
    # Were only some of them patched, the sides would differ by the patch alone.
    if apart := [each for each in named if each.environment or each.env or each.cwd or each.hash_seed is not None]:
        return launches, f"the test's patches reach no side given as a string, since {apart[0].name} needs a new Python"
    return [evolve(each, target=Inherited(each.target)) if each in named else each for each in launches], None


def _patched_objects() -> Iterator[object]:
    """Neither pytest nor unittest.mock lists the patches that are active, so their objects are searched for."""
    pytest, mock = sys.modules.get("_pytest.monkeypatch"), sys.modules.get("unittest.mock")
    kinds = [*([pytest.MonkeyPatch] if pytest else []), *([mock._patch, mock._patch_dict] if mock else [])]
    patch: Any
    for patch in gc.get_referrers(*kinds) if kinds else ():
        if type(patch) not in kinds:
            continue
        state = vars(patch)
        yield from (target for target, *_ in state.get("_setattr", ()))
        yield from (target for target, *_ in state.get("_setitem", ()) if target is not os.environ)
        if "temp_original" in state:
            yield patch.target
        if state.get("_original") is not None and patch.in_dict is not os.environ:
            yield patch.in_dict


def _package(target: object) -> str:
    owner = target if isinstance(target, type) else type(target)
    return (target.__name__ if isinstance(target, ModuleType) else owner.__module__).partition(".")[0]
