"""A finding's hints. Each names the narrowest rule that would excuse it, and only once that rule has been tried."""

import math
from collections.abc import Callable, Iterator, Sequence

from oracle.core.by_key import field_of, key_of
from oracle.core.differences import (
    DUPLICATE_KEY,
    LAST_DIGITS,
    NO_KEY,
    ORDER,
    TYPE,
    UNCOMPARABLE,
    VALUE,
    Difference,
    as_explained,
)
from oracle.core.masks import NAMED, Hidden, read_mask, split
from oracle.core.members import members
from oracle.core.numbers import number
from oracle.core.outcomes import Outcome
from oracle.core.paths import Path
from oracle.core.rules import STRICT, Rules
from oracle.core.times import SECOND, moment
from oracle.core.verdict import judge
from oracle.triage.criterion import Breach
from oracle.triage.rule_check import Flags, RuleCheck, hollows_out, typed, with_flags
from oracle.triage.rule_paths import MOST_PATHS, Parts, content_of, enclosing_lists
from oracle.triage.table_hints import for_libraries, for_moved_rows
from oracle.triage.titles import is_clock, opaque_side
from oracle.values.node import Frozen, headroom

_SMALL_ERROR = 1e-4
"""A larger relative error is taken for a wrong answer, and gets no hint."""
_SECONDS = (0.001, 1, 2, 5)


def hints_for(check: RuleCheck, rounding: dict[str, float]) -> list[str]:
    """`rounding` is the largest error in last digits among all of the finding's cases, by its flag."""
    if not check.differences or isinstance(first := check.differences[0][1], Breach):
        return []
    if first.change in (DUPLICATE_KEY, NO_KEY):
        return ["name fields that every item has and no two share, or match whole items with --unordered"]
    if first.change == TYPE and (hint := for_libraries(check, first)):
        return [hint]
    if first.table and (hint := for_moved_rows(check, first.table)):
        return [hint]
    if first.change == UNCOMPARABLE:
        ignore = _ignoring(check, ", or leave it out with ")
        return [f"{opaque_side(first).content}", f"turn it into plain data with normalize{ignore}"]
    if is_clock(first):
        return [f"this looks like the current time{_ignoring(check, '; to leave it out: ')}"]
    if first.change == LAST_DIGITS and rounding:
        return [_for_rounding(check, rounding)]
    with headroom():
        hint = _for_order(check, first) or _for_small_errors(check) or _for_texts(check) or _for_part(check, first)
    return [hint] if hint else []


def leaving_out_flaky_parts(once: Outcome, again: Outcome, rules: Rules) -> str:
    """The flags under which two outcomes of one side agree, and that still leave something of them. Or else ""."""
    parts, found = Parts(once, rules), as_explained(judge(once, again, rules).differences)
    orders = parts.to_loosen([each.path for each in found if each.change == ORDER])
    changed = [each for each in found if each.change != ORDER]
    # A mask keeps the rest of a text, but reaches every text. So a field that it would hide whole is ignored instead.
    in_texts = [each for each in changed if _masks_for([each]) and not _wholly_hidden(each)]
    with headroom():
        narrow = bool(in_texts) and _only_these(_masks_for(in_texts), parts, Parts(again, rules))
    for masked in ([in_texts, []] if narrow else [[]]) if found else ():
        # A file is left out whole, since the other side may not write it at all.
        paths = [each.path[:2] if each.path[0][1] == "files" else each.path for each in changed if each not in masked]
        flags = {"unordered": orders, "mask": _masks_for(masked), "ignore": parts.to_ignore(paths)}
        loosened = with_flags(rules, flags)
        few = sum(map(len, flags.values())) <= MOST_PATHS and "$" not in flags["ignore"]
        if few and not judge(once, again, loosened).disagreed and not hollows_out(parts, loosened):
            return typed(flags)
    return ""


def _ignoring(check: RuleCheck, lead: str, part: Callable[[Path], Path] = tuple) -> str:
    """The words `lead`, and the flags that leave out this part of each difference's path, if they do no more."""
    paths = check.paths(Parts.to_ignore, part)
    fits = len(paths) <= MOST_PATHS and "$" not in paths and check.excuses({"ignore": paths})
    return lead + check.typed({"ignore": paths}) if fits else ""


def _up_to_private(path: Path) -> Path:
    ends = (end for end, (kind, name) in enumerate(path, 1) if kind == "attr" and name.startswith("_"))
    return path[: next(ends, None)]


def _for_part(check: RuleCheck, first: Difference) -> str:
    """For a part that is seldom meant to count."""
    if any(kind == "attr" and name.startswith("_") for kind, name in first.path):
        return f"this attribute is private{_ignoring(check, '; to leave it out: ', _up_to_private)}"
    if first.path[0][1] == "argument":
        return _ignoring(check, "if changing the argument is allowed: ", lambda path: path[:1])
    if first.path[0][1] == "files":
        return _ignoring(check, "if this does not matter: ", lambda path: path[:2])
    return _ignoring(check, "if this does not matter: ") if first.path[0][1] != "root" else ""


def _for_rounding(check: RuleCheck, rounding: dict[str, float]) -> str:
    errors = " and ".join(f"{error:.2g} ({flag[2:5]})" for flag, error in sorted(rounding.items()))
    amounts = {flag[2:]: _rounded_up(error) for flag, error in sorted(rounding.items())}
    paths = check.paths()
    candidates: list[Flags] = [{flag: [amount] for flag, amount in amounts.items()}]
    # Where a path names no field, the bare flag is the narrower, since it leaves ints exact.
    if len(paths) <= MOST_PATHS and not any(path.replace("[*]", "") == "$" for path in paths):
        candidates.insert(0, {flag: [f"{path}={amount}" for path in paths] for flag, amount in amounts.items()})
    allowing = next((f"; {check.typed(flags)} would allow it" for flags in candidates if check.excuses(flags)), "")
    return f"the largest error is {errors}{allowing}"


def _rounded_up(error: float) -> str:
    return f"{10.0 ** math.ceil(math.log10(error)):g}"


def _for_small_errors(check: RuleCheck) -> str:
    """For a field whose numbers, or times, are nearly the same. Ints that differ are never called nearly the same."""
    ratios, seconds = [], []
    for _, each in check.differences:
        x, y = number(each.subject), number(each.reference)
        if each.change != VALUE:
            return ""
        if x is not None and y is not None and not isinstance(x, int) and all(-1e300 < n < 1e300 for n in (x, y)):
            ratios.append(abs(float(x) - float(y)) / (max(abs(float(x)), abs(float(y))) or 1))
        elif (ours := moment(each.subject)) and (theirs := moment(each.reference)):
            seconds.append(abs(ours.nanoseconds - theirs.nanoseconds) / SECOND)
        else:
            return ""
    if not seconds and all(0 < ratio <= _SMALL_ERROR for ratio in ratios):
        flag, amount = "rel-tol", _rounded_up(max(ratios))
    elif not ratios and max(seconds) <= _SECONDS[-1]:
        flag, amount = "abs-tol", f"{next(limit for limit in _SECONDS if max(seconds) <= limit)}s"
    else:
        return ""
    flags = {flag: [f"{path}={amount}" for path in check.paths()]}
    fits = len(flags[flag]) <= MOST_PATHS and check.excuses(flags)
    return f"if so small a difference does not matter: {check.typed(flags)}" if fits else ""


def _for_texts(check: RuleCheck) -> str:
    """For texts that differ only in ids, times or the like."""
    differences = [each for _, each in check.differences]
    masks, trial = _masks_for(differences), check.example.trial
    if not masks:
        return ""
    flags = {"mask": masks}
    if _only_these(masks, check.parts(trial.subject), check.parts(trial.reference)) and check.excuses(flags):
        return f"if these may differ: {check.typed(flags)}"
    whole = all(map(_wholly_hidden, differences))
    return _ignoring(check, "if this may differ: ") if whole else ""


def _hidden(text: Frozen, name: str) -> list[str]:
    text = content_of(text)
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    pieces = split(text, [read_mask(name)]) if isinstance(text, str) else []
    return [piece.text for piece in pieces if isinstance(piece, Hidden)]


def _masks_for(differences: Sequence[Difference]) -> list[str]:
    """The named masks whose matches differ between the sides."""
    texts = [(each.subject, each.reference) for each in differences if each.change == VALUE]
    return [name for name in NAMED if any(_hidden(a, name) != _hidden(b, name) for a, b in texts)]


def _wholly_hidden(difference: Difference) -> bool:
    sides = [content_of(difference.subject), content_of(difference.reference)]
    return any(all(_hidden(side, name) == [side] for side in sides) for name in NAMED)


def _only_these(masks: Sequence[str], ours: Parts, theirs: Parts) -> bool:
    """Whether the masks match no text that is the same on both sides. They would hide a later change of that too."""
    from oracle.core.rewriting import rewrite

    read = [read_mask(name) for name in masks]
    a, b = (
        rewrite([(value, STRICT.at()) for value in side.values.values()], read).taken_out for side in (ours, theirs)
    )
    return all(set(texts).isdisjoint(b[rule]) for rule, texts in a.items())


def _for_order(check: RuleCheck, first: Difference) -> str:
    """For items that have moved. Where some have changed too, a key does not excuse that, but shows which."""
    trial = check.example.trial
    ours = check.parts(trial.subject) if first.change == ORDER or len(trial.verdict.differences) > 1 else None
    if ours is None:
        return ""
    if first.change == ORDER:
        flags: Flags = {"unordered": check.paths()}
        return f"if the order does not matter: {check.typed(flags)}" if check.excuses(flags, reorders=True) else ""
    found = as_explained(trial.verdict.differences)
    for path in enclosing_lists([first.path, *(each.path for each in found)]):
        a, b = (content_of(side.along(path)[-1]) for side in (ours, check.parts(trial.reference)))
        if not (type(a) is type(b) is list):
            continue
        text = ours.spelled(ours.general(path))
        flags = {"unordered": [text]}
        if check.rules.names or type(first.subject) is float:
            left = check.differences_under(flags, trial)
            if not left and check.excuses(flags, reorders=True):
                return f"if the order does not matter: {check.typed(flags)}"
            if left and all(each.change == LAST_DIGITS for each in left):
                return f"the items come in another order, and then differ only in last digits: {check.typed(flags)}"
        for field in _fields_that_moved(a, b):
            flags = {"key": [field if text == "$" else f"{text}={field}"]}
            left = check.differences_under(flags, trial)
            if len(left) < len(found) and not any(each.change in (DUPLICATE_KEY, NO_KEY) for each in left):
                return f"the items come in another order; to match them by {field}: {check.typed(flags)}"
    return ""


def _fields_that_moved(a: Sequence[Frozen], b: Sequence[Frozen]) -> Iterator[str]:
    """The fields that tell the items apart, and that both sides have the same values of, but in another order."""
    steps = [step for step, _, _ in members(a[0], STRICT.at()) if step] if a else []
    for field in (str(name) for _, name in steps if type(name) in (str, int)):
        if field.replace("_", "").isalnum() and type(content_of(field_of(a[0], field))) in (str, int):
            ours, theirs = ([key_of(item, [field], STRICT.at()) for item in side] for side in (a, b))
            shared = set(ours) & set(theirs)
            distinct = all(len(set(side)) == len(side) for side in (ours, theirs))
            if distinct and [key for key in ours if key in shared] != [key for key in theirs if key in shared]:
                yield field
