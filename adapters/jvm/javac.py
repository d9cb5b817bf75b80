"""javac in a warm JVM."""

from collections.abc import Mapping

from oracle.adapters.jvm.jdk import Jdk
from oracle.adapters.jvm.warm import WarmJvm, text


class Javac:
    """Compiles Java sources in memory."""

    def __init__(self, jdk: Jdk) -> None:
        self._jvm = WarmJvm(jdk, "Javac")

    def compile(self, sources: Mapping[str, str], *options: str) -> dict[str, bytes]:
        """From texts by path to class files by name, such as `a/B$C`. Raises `Rejected` with javac's errors."""
        request = ["\0".join(["-proc:none", *options]), *(part for source in sources.items() for part in source)]
        reply = self._jvm.ask_one(request)
        return {text(name): content for name, content in zip(reply[::2], reply[1::2], strict=True)}

    def close(self) -> None:
        self._jvm.close()
