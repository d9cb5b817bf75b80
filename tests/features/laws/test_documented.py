"""--documented."""

import pytest

from oracle import OracleError, check
from oracle.worker.laws.documented import flags_in
from tests.support import write

TOOL = """
[ "$1 $2" = "list --help" ] || exit 2
cat >&2 <<END
usage: tool list [-av] [--dry-run] FILE
END
exit 1
"""


@pytest.fixture(autouse=True)
def _with_a_tool(tmp_path, monkeypatch):
    write(tmp_path, tool_sh=TOOL)
    monkeypatch.chdir(tmp_path)


def test_a_document_with_the_flags_of_the_help_passes(tmp_path):
    write(tmp_path, usage_md="Use `-a`, `-v` or `--dry-run`. See `tool --help`.")
    assert check("cmd:sh tool.sh list {args}", documented="usage.md").status == "agree"


def test_each_flag_that_only_one_of_the_two_has_is_a_finding(tmp_path):
    write(tmp_path, usage_md="Use `-a` or `--dry-run-all`.")
    result = check("cmd:sh tool.sh list", documented="usage.md")
    assert {finding.title.removeprefix("has ") for finding in result.findings} == {
        "-v in its --help, but not in usage.md",
        "--dry-run in its --help, but not in usage.md",
        "--dry-run-all in usage.md, but not in its --help",
    }


def test_a_help_without_flags_is_an_error_and_not_a_match_for_an_empty_document(tmp_path):
    write(tmp_path, usage_md="")
    with pytest.raises(OracleError, match="its --help names no flag"):
        check("cmd:sh tool.sh", documented="usage.md")


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("  -k, --key=KEY  sort by it; a well-known - and long -- story", "-k --key"),
        ("  --[no-]color, --shout/--no-shout", "--color --no-color --shout --no-shout"),
        ("  --http1.1, --log.level=X, -S/-s; see --all.", "--http1.1 --log.level -S -s --all"),
        ("  -1   one to a line\n  -n N  by default -5", "-1 -n"),
        ("usage: [-ab] [-name]\n  -name PATTERN", "-a -b -name"),
        ("`-l`, `-t`, as in `ls -lt`, and `-xyz`", "-l -t -xyz"),
        (".TP\n\\fB\\-r\\fR, \\fB\\-\\-dry\\-run\\fR", "-r --dry-run"),
        ("|---|---|\n- item\n<!-- --old -->\n[a](#--anchor) https://a.example/--b", ""),
        ("\x1b[1m--bold\x1b[0m, as with --dry-\nrun", "--bold"),
    ],
)
def test_flags_are_told_from_other_dashes(text, flags):
    assert set(flags_in(text)) == set(flags.split())
