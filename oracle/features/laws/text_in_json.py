"""The law --text-in-json: each word and number of the text is a key or a value of the JSON, or a part of one."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from attrs import asdict, frozen

from oracle.core.equality import compare_values
from oracle.core.outcomes import Kind, Outcome
from oracle.core.paths import show
from oracle.core.rules import Rules
from oracle.core.verdict import Standing, Verdict
from oracle.features.laws.law import Law, broken
from oracle.triage.criterion import Breach, Trial
from oracle.values.json_text import parse_json
from oracle.values.node import Frozen, Node, children, type_name

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TOKEN = re.compile(r"(?:(?<![\w-])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+(?:e[-+]\d{1,3})?)?|[^\W\d_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SHOWN = 8


@frozen
class _LeftOut(Breach):
    first_word: str


class TextInJson(Law):
    """The text that the subject gives must say nothing that the reference's JSON leaves out."""

    equal_bytes_agree = False
    captions = ("text", "JSON")

    def otherwise(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        if subject.kind is Kind.REJECTED and reference.kind is Kind.REJECTED:
            return Verdict(Standing.BOTH_RAISED)
        if subject.kind is not reference.kind:
            form = "text" if subject.kind is Kind.RETURNED else "JSON"
            return _broken(f"answers only in {form}, and rejects the input in the other form")
        text, document = subject.value, reference.value
        if type(text) is list and all(type(line) is str for line in text):
            text = "\n".join(text)
        if type(text) is not str:
            return _broken(f"gives {type_name(text)}, not text")
        if type(document) is str:
            try:
                document = parse_json(document)
            except (ValueError, RecursionError) as error:
                return _broken("has a JSON form that is not JSON", str(error))
        # As a dict, so that --ignore can name the words that only decorate the text.
        compared = compare_values(dict.fromkeys(_missing(text, document), True), {}, rules)
        words = [each.path[1][1] for each in compared.differences]
        if not words:
            return Verdict(Standing.AGREED, excused_by=compared.excused_by)
        more = f" and {len(words) - _SHOWN} more" * (len(words) > _SHOWN)
        breach = broken("says in its text what its JSON leaves out", ", ".join(words[:_SHOWN]) + more)
        left_out = _LeftOut(**asdict(breach, recurse=False), first_word=words[0])
        return Verdict(Standing.DISAGREED, (left_out,), excused_by=compared.excused_by)

    def gave_values(self, subject: Outcome, reference: Outcome) -> bool:
        return subject.kind is Kind.RETURNED and bool(_TOKEN.search(str(subject.value or "")))

    def hints(self, trial: Trial, usual: list[str]) -> list[str]:
        found = trial.verdict.differences
        word = found[0].first_word if found and isinstance(found[0], _LeftOut) else ""
        path = show([("start", "root"), ("key", word)])
        return [f'if a word only decorates the text: --ignore "{path}"'] if word.isalpha() else []


def _broken(title: str, detail: str = "") -> Verdict:
    return Verdict(Standing.DISAGREED, (broken(title, detail),))


def _tokens(text: str) -> list[str]:
    return [token.casefold().replace(",", "") for token in _TOKEN.findall(_HUMP.sub(" ", _COLOUR.sub("", text)))]


def _missing(text: str, document: Frozen) -> Iterator[str]:
    have = set[str]()
    for leaf in _leaves(document):
        words = leaf if isinstance(leaf, str) else "null none" if leaf is None else json.dumps(leaf, default=str)
        have.update(_tokens(words), _tokens(words.casefold()))
    numbers = [Decimal(token) for token in have if not token.isalpha() and token[-1].isdecimal()]
    rounded: dict[int, set[str]] = {}
    for token in dict.fromkeys(_tokens(text)):
        if token in have:
            continue
        if token[-1].isdecimal():
            # The text may round a number, or pad it with zeros.
            places = len(token.partition(".")[2])
            if places not in rounded:
                rounded[places] = {f"{kind(n):.{places}f}" for n in numbers for kind in (Decimal, float)}
            with suppress(ArithmeticError):
                if f"{Decimal(token):.{places}f}" in rounded[places]:
                    continue
        yield token


def _leaves(value: Frozen) -> Iterator[Frozen]:
    pending = [value]
    while pending:
        item = pending.pop()
        if type(item) is Node:
            pending += [*item.attrs, *children(item)]
        elif type(item) in (dict, list, tuple, set, frozenset):
            pending += children(item)
        else:
            yield item
