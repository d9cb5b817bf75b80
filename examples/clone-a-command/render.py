"""markdown-it-py, in the shape of the command `cmark --unsafe`."""

from markdown_it import MarkdownIt

PARSER = MarkdownIt("commonmark")


def html(text):
    return PARSER.render(text).encode()
