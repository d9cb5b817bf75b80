"""javac in a warm JVM."""

from __future__ import annotations

from collections.abc import Mapping

from oracle.adapters.jvm.jdk import Jdk
from oracle.adapters.jvm.warm import WarmJvm, encoded, text


class Javac:
    def __init__(self, jdk: Jdk) -> None:
        self._jvm = WarmJvm(jdk, "Javac")

    def compile(self, sources: Mapping[str, str], *options: str) -> dict[str, bytes]:
        """From texts by path to class files by name, such as `a/B$C`. Raises `Rejected` with javac's errors."""
        request = ["\0".join(["-proc:none", *options]), *(part for source in sources.items() for part in source)]
        (reply,) = self._jvm.ask([list(map(encoded, request))])
        if isinstance(reply, Exception):
            raise reply
        return {text(name): content for name, content in zip(reply[::2], reply[1::2], strict=True)}

    def close(self) -> None:
        self._jvm.close()
