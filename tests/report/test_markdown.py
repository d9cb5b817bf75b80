import pytest
from markdown_it import MarkdownIt

from tests.report.samples import HOSTILE, NOT_GREEN, PARTLY_SKIPPED, comparison, finding, full, render, report

pytestmark = pytest.mark.integration


def structure(run):
    """Every token that a Markdown reader finds, with the content of those that are not code."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(render(run, "markdown"))
    tokens = [token for block in blocks for token in block.children or [block]]
    return [(token.type, "" if token.type in ("fence", "code_inline") else token.content) for token in tokens]


@pytest.mark.parametrize("text", [HOSTILE, "`", "a\\|b\\", "```\n# x", "</details>", "[a](b) **c** #1"])
def test_untrusted_text_appears_only_as_code(text):
    assert structure(full(text)) == structure(full("harmless"))


def test_control_characters_are_spelled_out():
    markdown = render(full(HOSTILE), "markdown")
    assert r"</script>\x00\x1b[31m\ud800" in markdown
    assert "##[" not in markdown


def test_agreement_gets_a_tick():
    assert render(report(comparison()), "markdown").startswith("## \u2705 oracle: The sides agree\n")


@pytest.mark.parametrize("run", [*NOT_GREEN.values(), PARTLY_SKIPPED], ids=[*NOT_GREEN, "partly skipped"])
def test_no_other_run_gets_a_tick(run):
    assert "\u2705" not in render(run, "markdown").splitlines()[0]


@pytest.mark.parametrize("comparisons", [30, 2000])
def test_a_huge_report_fits_a_comment_and_still_names_what_failed(comparisons):
    markdown = render(report(*[comparison(*map(finding, range(30)))] * comparisons), "markdown")
    assert len(markdown) < 65_536
    assert "| `mine vs theirs` | \u274c disagree | 30 |" in markdown
    assert markdown.endswith("The JSON report has everything.\n")
