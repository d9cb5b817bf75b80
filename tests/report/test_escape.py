import pytest

from oracle.report.escape import one_line, visible


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("é 日本 😀\n\ta::b", "é 日本 😀\n\ta::b"),
        ("\0\x1b[2J\r\x7f\x9b", r"\x00\x1b[2J\r\x7f\x9b"),
        ("\ud800", r"\ud800"),
        ("a\u202eb\u2028\u200b\xa0\ufe0f\u3164", r"a\u202eb\u2028\u200b\xa0\ufe0f\u3164"),
        ("::error::x\n \t::stop-commands::y", "\\x3a:error::x\n \t\\x3a:stop-commands::y"),
        ("a ##[error]b ###[c ##vso[d", r"a #\x23[error]b ##\x23[c #\x23vso[d"),
    ],
)
def test_only_what_a_terminal_or_log_would_obey_or_hide_is_spelled_out(text, shown):
    assert visible(text) == shown


def test_every_character_comes_out_printable():
    assert one_line("".join(map(chr, range(0x20000)))).isprintable()


def test_a_cut_line_says_how_much_is_missing():
    assert one_line("a\n" * 100, 4) == r"a\na\n... (196 more characters)"
