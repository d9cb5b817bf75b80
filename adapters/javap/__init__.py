"""The JDK's javap as an oracle for class files.

It runs through javap's task class in com.sun.tools.javap, and a JDK that changes that class gives an error at start-up.
javap has limits of its own. That of JDK 17 refuses a method whose parameter's class has ")" in its name. That of JDK 25
refuses a member with flags that the specification does not allow; its complaint about a class's is overruled. It also
prints no operand for `jsr` and `ret`, so the view `code` fails there on old compilers' `finally` blocks.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from oracle import Adapter, Cache, Failed, OracleError, Rejected
from oracle.adapters.javap.listing import Listing
from oracle.adapters.javap.text import NotUnderstood
from oracle.adapters.javap.views import NEED_NO_ATTRIBUTES, VIEWS
from oracle.adapters.jvm.builds import fingerprint
from oracle.adapters.jvm.classpath import Entries, SearchPath
from oracle.adapters.jvm.jdk import find_jdk
from oracle.adapters.jvm.options import split_options
from oracle.adapters.jvm.warm import SOURCES, WarmJvm, text
from oracle.errors import nearest

__all__ = ["VIEWS", "Javap"]

_MAGIC = b"\xca\xfe\xba\xbe"


class Javap(Adapter):
    """What javap says of a class file: by default, a set of `(name, descriptor, access_flags)`.

    `view` is a name from `VIEWS`. Several, joined by commas, or "all" give a dict by view. The input is the class
    file's bytes or path; with `classpath` it may be the name of a class there. `jdk` is a JDK's folder.
    A side string gives those two among the views: `javap:header,classpath=lib.jar`.
    """

    side_kind = "javap"
    # One JVM on several threads warms up once, where one per worker would each start cold.
    max_workers = 1
    takes_class_files = True
    rejects = Rejected

    def __init__(
        self, view: str = "members", *, classpath: Entries | None = None, jdk: str | os.PathLike[str] | None = None
    ) -> None:
        names, options = split_options(view, "classpath", "jdk")
        self.views = list(VIEWS) if names == ["all"] else names or ["members"]
        for name in self.views:
            if name not in VIEWS:
                raise OracleError(f"javap has no view {name!r}", hint=nearest(name, [*VIEWS, "all"]))
        for name, given in (("classpath", classpath), ("jdk", jdk)):
            if given is not None and name in options:
                raise OracleError(f"{name} is given both in the side string and as an option", hint="drop one of them")
        self.classpath = options.get("classpath", classpath)
        self.shrinkable = self.classpath is None  # Part of a class's name names nothing.
        self.jdk = options.get("jdk", jdk)
        self.name = "javap" if view == "members" else f"javap:{view}"
        self._jvm: WarmJvm | None = None
        self.search_path: SearchPath | None = None

    def setup(self) -> None:
        self.found_jdk = find_jdk(self.jdk)
        self.search_path = None if self.classpath is None else SearchPath(self.classpath)
        detail = "members" if NEED_NO_ATTRIBUTES.issuperset(self.views) else "attributes"
        exports = ["jdk.jdeps/com.sun.tools.javap", "jdk.compiler/com.sun.tools.javac.file"]
        self._jvm = WarmJvm(self.found_jdk, "Disassembler", detail, exports=exports)
        # Our code is part of the key, since a checkout changes while its version number stays.
        parser = fingerprint(
            [*Path(__file__).parent.glob("*.py"), *SOURCES.parent.glob("*.py"), *SOURCES.glob("*.java")]
        )
        self._cache = Cache("javap", self.found_jdk.release, parser, *self.views)

    def teardown(self) -> None:
        for resource in (self._jvm, self.search_path):
            if resource:
                resource.close()
        self._jvm = None

    def version(self) -> str:
        return f"JDK {self.found_jdk.version}"

    def identity(self) -> str:
        paths = self.search_path and self.search_path.paths
        return f"{type(self).__qualname__} {self.views} {self.found_jdk.home} {paths}"

    def case_check(self) -> tuple[str, ...]:
        return () if self.classpath is None else ("class name",)

    def run(self, input: Any, /) -> Any:
        (answer,) = self._answers([input])
        if isinstance(answer, Exception):
            raise answer
        return answer

    def run_batch(self, inputs: Sequence[object], /) -> Iterator[Any]:
        # A subclass that wraps `run` must not be bypassed.
        return self._answers(inputs) if type(self).run is Javap.run else map(self.run, inputs)

    def _answers(self, inputs: Sequence[object]) -> Iterator[object]:
        if self._jvm is None:
            self.setup()
        files = [self._file_or_error(input) for input in inputs]
        answers = self._cache.answers([file for file in files if isinstance(file, bytes)], self._disassemble)
        return (next(answers) if isinstance(file, bytes) else file for file in files)

    def _file_or_error(self, input: object) -> bytes | Exception:
        try:
            return self.class_file(input)
        except (Rejected, TypeError) as error:
            return error

    def class_file(self, input: object) -> bytes:
        """The bytes that an input stands for."""
        if isinstance(input, bytes) and self.search_path and not input.startswith(_MAGIC):
            input = os.fsdecode(input)
        if isinstance(input, bytes | bytearray | memoryview):
            data = bytes(input)
        elif isinstance(input, str) and self.search_path and not (input.endswith(".class") and os.path.isfile(input)):
            name = input.strip().removesuffix(".class").replace(".", "/")
            found = self.search_path.read(f"{name}.class")
            if found is None:
                raise Rejected(f"class not found: {input[:200]}")
            data = found
        elif isinstance(input, str | os.PathLike) and os.path.isfile(input):
            data = Path(input).read_bytes()
        else:
            raise TypeError(
                f"javap takes a class file's bytes or path, not {input!r:.60}; for class names, give it a classpath"
            )
        # The javap of JDK 17 reads on whatever the first four bytes are.
        if not data.startswith(_MAGIC):
            raise Rejected("not a class file: wrong magic number")
        return data

    def _disassemble(self, files: list[bytes]) -> Iterator[object]:
        assert self._jvm
        for file, reply in zip(files, self._jvm.ask([[file] for file in files]), strict=True):
            yield reply if isinstance(reply, Exception) else self._read(text(reply[0]), file)

    def _read(self, printed: str, file: bytes) -> object:
        try:
            listing = Listing(printed, file)
            answers = {name: VIEWS[name](listing) for name in self.views}
        except Rejected as error:
            return error
        except NotUnderstood as error:
            # The kind names the JDK, so that two JDKs which both defeat us do not agree.
            return Failed(str(error), kind=f"unreadable output of javap {self.found_jdk.version}")
        return answers if len(self.views) > 1 else answers[self.views[0]]
