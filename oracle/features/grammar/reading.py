"""Reads a grammar with Lark: the user's file, or one that is shipped."""

import re
from importlib.util import find_spec
from pathlib import Path

from oracle.errors import Missing, OracleError
from oracle.features.grammar.rules import START, Grammar, stem
from oracle.features.grammar.schema import COLUMNS, rules_for
from oracle.features.grammar.terminals import Terminal
from oracle.inputs.listing import read_text
from oracle.plan.grammars import GrammarName

_FOLDER = Path(__file__).parent / "shipped"
_LONGEST_TEXT = 100_000
_SYNTAX = "the syntax is Lark's: https://lark-parser.readthedocs.io/en/stable/grammar.html"


def read_grammar(name: GrammarName, root: Path) -> Grammar:
    """The grammar that --grammar names. Raises an OracleError, with the place, where it is malformed or has no text."""
    if find_spec("lark") is None:
        raise Missing("--grammar needs lark", hint="pip install 'oracle-difftest[grammar]'")
    if not name.shipped:
        return _compiled(read_text(root, name.path, "grammar"), root / Path(name.path).expanduser(), name.path)
    path = _FOLDER / f"{name.shipped}.lark"
    text = path.read_text(encoding="utf-8")
    if name.shipped == "sql":
        if not name.path:
            raise OracleError("--grammar sql needs the tables to query", hint="write --grammar sql:SCHEMA.sql")
        text += rules_for(read_text(root, name.path, "schema"), name.path)
    return _compiled(text, path, name.shipped, hide_unreached=True)


def _compiled(text: str, path: Path, shown: str, *, hide_unreached: bool = False) -> Grammar:
    from lark.exceptions import LarkError
    from lark.load_grammar import load_grammar

    def malformed(cause: str, culprit: str | None, hint: str = _SYNTAX) -> OracleError:
        return OracleError(f"the grammar {shown}{_place(text, culprit)} {cause}", hint=hint)

    # Building a whole `Lark` would also build a parser, and refuse grammars that are fine to generate from.
    try:
        loaded, _ = load_grammar(text, str(path), [], False)  # type: ignore[no-untyped-call]
        definitions, rules, ignored = loaded.compile([START], set())
    except (LarkError, OSError, ValueError, AssertionError, re.error) as error:
        message = str(error).strip()
        quoted = None if "line " in message else re.search(r"'([\w.]+?)(?:\.lark)?'|\b([A-Z_]{2,})\b", message)
        raise malformed(f"is malformed: {message}", quoted and (quoted[1] or quoted[2])) from None
    terminals = {}
    for each in definitions:
        literal = each.pattern.value if each.pattern.type == "str" and not each.pattern.flags else None
        try:
            terminals[each.name] = Terminal(each.pattern.to_regexp(), literal)
        except (re.error, OverflowError) as error:
            culprit = each.name if each.name in text else each.pattern.raw
            raise malformed(f"has a bad regular expression, {each.pattern.value}: {error}", culprit) from None
    alternatives = [
        (
            str(rule.origin.name),
            tuple(str(part.name) for part in rule.expansion),
            _names_of(rule.origin.name, rule.alias),
        )
        for rule in rules
    ]
    reached = [name for _, _, names in alternatives for name in names]
    if START not in reached:
        raise malformed(f"has no rule named {START}", None, f"add one, as in `{START}: expression`")
    defined = [] if hide_unreached else [str(definition[0]) for definition in loaded.rule_defs]
    # No one wrote the rules that Lark makes for repeats, or those for a schema's columns.
    names = [name for name in dict.fromkeys(defined + reached) if not name.startswith(("__", COLUMNS))]
    grammar = Grammar(alternatives, terminals, ignored, names)
    if START not in grammar.smallest:
        parts = {part for _, parts, _ in alternatives for part in parts} - {symbol for symbol, _, _ in alternatives}
        if textless := sorted(parts - grammar.terminals.keys()):
            hint = "give it a pattern that can match by itself, without %declare or looking at its neighbours"
            raise malformed(f"has a terminal for which no text was found: {textless[0]}", textless[0], hint)
        endless = [name for name in reached if name not in grammar.smallest and name in names][-1]
        raise malformed(f"has a rule that never ends: {endless}", endless, "give it an alternative without itself")
    if grammar.lengths[START] > _LONGEST_TEXT:
        raise malformed(f"has no text within the limit of {_LONGEST_TEXT:,} characters", None, "repeat less")
    return grammar


def _names_of(symbol: str, alias: str | None) -> list[str]:
    """What the user calls an alternative: its rule, without a template's arguments, and its alias."""
    return [stem(symbol), *([str(alias)] if alias else [])]


def _place(text: str, culprit: str | None) -> str:
    """The last line that defines the name, or else the first that uses it. Lark gives a line only for bad syntax."""
    if not culprit:
        return ""
    name = re.escape(culprit)
    definitions = list(re.finditer(rf"^[ \t]*[?!]*{name}(?!\w)[^:\n]*:", text, re.MULTILINE))
    found = definitions[-1] if definitions else re.search(rf"^(?![ \t]*//).*(?<!\w){name}(?!\w)", text, re.MULTILINE)
    return f", at line {text.count(chr(10), 0, found.start()) + 1}," if found else ""
