"""An error's message, as it is compared."""

from __future__ import annotations

_MAX_MESSAGE = 20_000


def message_of(error: BaseException) -> str:
    try:
        text = str.__str__(str(error))
    except Exception:
        return "(its message cannot be read)"
    if len(text) <= _MAX_MESSAGE:
        return text
    import zlib

    return f"{text[:_MAX_MESSAGE]}… (crc {zlib.crc32(text.encode(errors='surrogatepass')):08x})"


def without_addresses(text: str) -> str:
    """An object's address in a message changes from process to process."""
    if "0x" not in text:
        return text
    import re

    return re.sub(r"(?<= at )0x[0-9a-fA-F]{6,}", "0x…", text)
