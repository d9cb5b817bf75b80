"""`compile-back:COMMAND`: decompile a class, compile the result, and see whether it is still the same class."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from oracle import Failed, OracleError, Rejected, Unsupported, context
from oracle.adapters._argv import Template, split
from oracle.adapters._child import Child, describe_exit, last_lines, raise_if_killed
from oracle.adapters.javap import Javap
from oracle.adapters.jvm.classpath import Entries
from oracle.adapters.jvm.javac import Javac
from oracle.adapters.jvm.on_javap import Facts, OnJavap, java_path

_EXAMPLE = "compile-back:classpath=lib.jar procyon {}"


class CompileBack(OnJavap):
    """A javap view, by default `api`, of what javac makes of a decompiler's output. Compare it with `javap:api`.

    In `command`, `{}` is the file of a top-level class, with its nested classes beside it. The source is the .java
    files that the command writes, or else its stdout. `classpath` supplies those nested classes and whatever the
    source refers to. A side string gives it as a first word: `compile-back:classpath=lib.jar procyon {}`.
    """

    side_kind = "compile-back"

    def __init__(self, command: str = "", *, classpath: Entries | None = None, view: str = "api") -> None:
        self.name = f"compile-back:{command}"
        if command.lstrip().startswith("classpath="):
            option, *words = split(command)
            classpath, command = option.partition("=")[2], shlex.join(words)
        if "{}" not in command:
            raise OracleError(f"{self.name} has no {{}} to stand for the class file", hint=f"write it like {_EXAMPLE}")
        self.command = command
        self.javap = Javap("header,inner-classes,source-file", classpath=classpath)
        self._surface = Javap(view)

    def setup(self) -> None:
        super().setup()
        self._surface.setup()
        self._template = Template(self.command)
        self._javac = Javac(self.javap.found_jdk)
        self._last: tuple[dict[str, bytes], dict[str, bytes] | Exception] | None = None

    def teardown(self) -> None:
        super().teardown()
        self._surface.teardown()
        self._javac.close()

    def identity(self) -> str:
        return f"compile-back {self.command} {self.javap.identity()} {self._surface.views}"

    def answer(self, input: object, facts: Facts) -> object:
        name, top = facts["header"]["name"], java_path(facts)[0]
        if any(part in ("", ".", "..") or "\0" in part for part in f"{top}/{name}".split("/")):
            raise Rejected(f"{name!r} is not a class name")
        family = self._family(top) | {name: self.javap.class_file(input)}
        if not family.keys() >= {top, *(other for other in facts["inner-classes"] if other.startswith(f"{top}$"))}:
            raise Unsupported(f"it needs the classes that it is nested with; name their jar, as in {_EXAMPLE}")
        # A class and those nested in it are neighbours in a corpus, and one decompilation serves them all.
        if context.repeating or self._last is None or self._last[0] != family:
            try:
                self._last = family, self._compile(self._decompile(top, family))
            except Failed as error:
                self._last = family, error
        classes = self._last[1]
        if isinstance(classes, Exception):
            raise classes
        if name not in classes:
            raise Failed("the decompiled source does not declare the class", kind="class is lost")
        return self._surface.run(classes[name])

    def _family(self, top: str) -> dict[str, bytes]:
        search = self.javap.search_path
        if search is None:
            return {}
        files = {name: search.read(name) for name in [f"{top}.class", *search.starting_with(f"{top}$")]}
        return {name.removesuffix(".class"): data for name, data in files.items() if data and name.endswith(".class")}

    def _decompile(self, top: str, family: dict[str, bytes]) -> dict[str, str]:
        with tempfile.TemporaryDirectory(prefix="oracle-", dir=context.scratch) as scratch:
            for name, data in family.items():
                path = Path(scratch, f"{name}.class")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
            child = Child(self._template.fill(None, os.path.join(scratch, f"{top}.class")), scratch, b"")
            try:
                status = child.wait()
            finally:
                child.kill()
            stderr = child.take_stderr().replace(scratch, "<scratch>")
            written = {path.name: path.read_bytes() for path in sorted(Path(scratch).rglob("*.java"))}
        print(stderr, end="", file=sys.stderr)
        raise_if_killed(status, "the decompiler")
        if status or not (written or child.output.strip()):
            what = describe_exit(status) if status else "gave no source"
            raise Failed(f"the decompiler {what}{last_lines(stderr, 3)}", kind="does not decompile")
        package, slash, simple = top.rpartition("/")
        sources = written or {f"{simple}.java": bytes(child.output)}
        return {package + slash + name: text.decode("utf-8-sig", "replace") for name, text in sources.items()}

    def _compile(self, sources: dict[str, str]) -> dict[str, bytes]:
        search = self.javap.search_path
        classpath = ["-cp", os.pathsep.join(map(str, search.paths))] if search else []
        try:
            return self._javac.compile(sources, "-g", "-implicit:none", *classpath)
        except Rejected as error:
            # The class was valid, so this is the decompiler's failure, and must not pass for a rejection.
            advice = "" if search else f"\n(javac had no class path; give one as in {_EXAMPLE})"
            raise Failed(str(error).strip() + advice, kind="does not compile") from None
