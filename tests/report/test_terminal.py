import io

import pytest

from oracle.report.terminal import show
from tests.report.samples import (
    HOSTILE,
    NOT_GREEN,
    PARTLY_SKIPPED,
    Screen,
    comparison,
    example,
    finding,
    full,
    plain,
    record,
    report,
    returned,
)


def test_a_finding_shows_its_input_outcomes_differences_output_hints_and_commands():
    shown = example(
        returned({"a": 1.0}, stderr="careful\n"),
        returned({"a": 1}),
        differences=[{"path": "root['a']", "change": "type", "subject": "1.0", "reference": "1"}],
    )
    assert plain(report(comparison(finding(example=shown, hints=["try --loose-types"])))).splitlines() == [
        "[3fa9c1d2] mine returns float where the reference returns int (2 cases)",
        "  input      b'18446744073709551616'  (shrunk from case big.json)",
        "  subject    returned {'a': 1.0}",
        "  reference  returned {'a': 1}",
        "  differs    root['a']: 1.0 vs 1  (type)",
        "  printed    subject's stderr",
        "             | careful",
        "  also       bigger.json",
        "  hint       try --loose-types",
        "  replay     oracle replay 3fa9c1d2",
        "",
        "disagree: mine vs theirs: 1 finding in 10 cases (8 agreed, 2 disagreed); seed 7",
    ]


def test_the_source_that_did_not_run_is_shown():
    source = [{"number": 3, "text": "    return 1"}, {"number": 6, "text": "    if n:", "never_to": [8]}]
    file = {"path": "m.py", "percent": 50.0, "missing": "3, 6->8", "source": source}
    text = plain(report(comparison(coverage={"percent": 50.0, "files": [file]})))
    assert "       3 | return 1\n       6 | if n:  (ran, but did not go on to line 8)\n" in text


def test_a_pinned_release_is_shown_with_what_was_loaded():
    run = report(comparison(subject={"name": "a@pip=a<2", "version": "1.9", "file": "a.py"}))
    assert plain(run).startswith("subject: a@pip=a<2 (1.9, a.py)\n")


def test_agreement_is_one_line():
    assert plain(report(comparison())) == "agree: mine vs theirs: 8 cases (8 agreed); seed 7"


def test_a_hollow_run_names_the_cause_the_commonest_error_and_the_fix():
    reason = {"check": "values", "message": "nothing was compared", "commonest": "TypeError: no", "hint": "try text"}
    text = plain(report(comparison(status="hollow", hollow=[reason])))
    assert text.startswith("error: nothing was compared\n  most often: TypeError: no\n  hint: try text\n")


@pytest.mark.parametrize(
    "line",
    [
        "known: [3fa9c1d3] mine returns float where the reference returns int (2 cases): text (text), until text",
        "rule: text turned 1 case into agreement",
        "unsupported: 1 case (text): text",
        "skipped: text",
        "labels: text 3",
        "  text 50%, missing text",
        "survived: text:3 (reached, not noticed)",
        "mutation: caught 3 of 4 mutants (75%); only part of the source: text",
        "  2. b     4/9    -",
    ],
)
def test_whatever_qualifies_the_verdict_is_shown(line):
    assert line in plain(full()).splitlines()


def test_a_rule_that_matched_nothing_is_named():
    rules = [{"rule": "--ignore root['x']", "cases": 0, "matched": False}]
    assert "rule: --ignore root['x'] excused no difference" in plain(report(comparison(rules=rules)))
    rules[0]["absent_from"] = 3
    assert "rule: --ignore root['x'] matched nothing in 3 cases" in plain(report(comparison(rules=rules)))


@pytest.mark.parametrize("run", [*NOT_GREEN.values(), PARTLY_SKIPPED], ids=[*NOT_GREEN, "partly skipped"])
def test_the_last_line_says_agree_only_of_a_whole_run_that_did(run):
    assert not plain(run).splitlines()[-1].startswith(("agree", "The sides agree"))


def test_thousands_of_findings_do_not_flood_the_screen():
    lines = plain(report(comparison(*map(finding, range(5000))))).splitlines()
    assert len(lines) < 100
    assert "... and 4,970 more findings; the JSON report has all" in lines


def test_untrusted_text_stays_text():
    lines = plain(full(HOSTILE)).split("\n")
    assert r"</script>\x00\x1b[31m\ud800\u202e" in lines[0]
    assert [line for line in lines if not line.isprintable() or line.lstrip().startswith("::") or "##[" in line] == []


def test_a_terminal_gets_colour_and_an_unwrapped_command(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    command, screen = "oracle compare [red] :smile: " + "x " * 500 + "y", Screen()
    show(record(report(comparison(finding(), rerun=command))), screen)
    assert f"\x1b[36m{command}\x1b[0m" in screen.getvalue()


def test_a_file_that_cannot_encode_a_character_gets_its_escape():
    file = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    show(record(report(comparison(name="é"))), file)
    assert file.buffer.getvalue() == b"agree: \\xe9: 8 cases (8 agreed); seed 7\n"


def test_a_shard_says_that_it_does_not_give_the_verdict():
    assert plain(report(comparison(shard={}))).startswith("note: this is one shard; oracle merge gives the verdict\n")
