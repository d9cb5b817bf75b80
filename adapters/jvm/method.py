"""`java:CLASS.METHOD`: a static method. java/caller/ is its other half."""

import os
import re
from pathlib import Path

from oracle import OracleError
from oracle.adapters._foreign import Foreign
from oracle.adapters.jvm.builds import built, fingerprint, javac
from oracle.adapters.jvm.classpath import Entries, paths_of
from oracle.adapters.jvm.jdk import find_jdk
from oracle.adapters.jvm.options import split_options

_SOURCES = Path(__file__).with_name("java") / "caller"
_METHOD = re.compile(r"([\w$.]+)\.([\w$]+)(\([^()]*\))?(?:,(.*))?", re.DOTALL)
_FLAGS = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:+ExitOnOutOfMemoryError")


class Java(Foreign):
    """Calls a static method. `method` is `CLASS.METHOD`, then perhaps `(TYPES)`, `,classpath=PATH` and `,jdk=HOME`."""

    side_kind = "java"

    def __init__(
        self, method: str, *, classpath: Entries | None = None, jdk: str | None = None, start_timeout: float = 60
    ) -> None:
        super().__init__(method, start_timeout=start_timeout)
        found = _METHOD.fullmatch(method)
        words, options = split_options((found and found[4]) or "", "classpath", "jdk")
        if not found or words:
            hint = "write java:CLASS.METHOD, as in java:com.acme.Prices.round(long,int),classpath=app.jar"
            raise OracleError(f"{method!r} names no method", hint=hint)
        self._method = [found[1], found[2], "".join((found[3] or "").split())]
        self._classpath = options.get("classpath", classpath)
        self._jdk = options.get("jdk", jdk)

    def caller(self) -> list[str]:
        jdk, sources = find_jdk(self._jdk), sorted(_SOURCES.glob("*.java"))
        ours = built(
            "caller",
            fingerprint(sources, jdk.release),
            lambda folder: javac(jdk, "-XDstringConcat=inline", "-d", folder, *sources),
        )
        given = self._classpath if self._classpath is not None else os.environ.get("CLASSPATH") or "."
        paths = [os.path.realpath(path) for path in paths_of(given)]
        self._place = jdk.home, paths
        classpath = os.pathsep.join([str(ours), *paths])
        return [jdk.tool("java"), *_FLAGS, "-cp", classpath, "difftest.caller.Caller", *self._method]

    def identity(self) -> str:
        return f"java:{self._place}:{self._function}"
