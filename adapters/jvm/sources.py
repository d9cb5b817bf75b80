"""`java-sources:PATH`: the members that a class's source declares, as javac reads it."""

import os

from oracle import Unavailable, Unsupported
from oracle.adapters.javap import Javap
from oracle.adapters.jvm.classpath import Entries, SearchPath
from oracle.adapters.jvm.on_javap import Facts, OnJavap, java_path
from oracle.adapters.jvm.options import split_options
from oracle.adapters.jvm.warm import WarmJvm, text


class Sources(OnJavap):
    """For a class file, the members that its source declares. Compare it with `javap:declared`.

    `sources` is sources jars or folders, or "jdk" for the JDK's src.zip. `classpath` has the libraries whose types
    appear in the declarations. A side string gives both: `java-sources:lib-sources.jar,classpath=dependency.jar`.
    """

    side_kind = "java-sources"
    # One javac reads each source once, however many classes refer to it.
    max_workers = 1

    def __init__(self, sources: Entries = "jdk", *, classpath: Entries | None = None) -> None:
        if isinstance(sources, str):
            words, options = split_options(sources, "classpath")
            sources, classpath = os.pathsep.join(words) or "jdk", options.get("classpath", classpath)
        self.sources = sources
        self.name = f"java-sources:{sources}"
        self.javap = Javap("header,inner-classes,source-file", classpath=classpath)

    def setup(self) -> None:
        super().setup()
        jdk, libraries = self.javap.found_jdk, self.javap.search_path
        jdk_sources = jdk.home / "lib" / "src.zip"
        if self.sources == "jdk" and not jdk_sources.is_file():
            package = f"openjdk-{jdk.version.partition('.')[0]}-source"
            raise Unavailable(f"the JDK's sources are not at {jdk_sources}; on Debian, `apt install {package}`")
        search = SearchPath([jdk_sources] if self.sources == "jdk" else self.sources)
        search.close()
        self._paths = [
            os.pathsep.join(map(str, paths)) for paths in (search.paths, libraries.paths if libraries else [])
        ]
        self._jvm = WarmJvm(jdk, "Declarations", *self._paths)

    def teardown(self) -> None:
        super().teardown()
        self._jvm.close()

    def identity(self) -> str:
        return f"java-sources {self._paths}"

    def answer(self, input: object, facts: Facts) -> set[tuple[str, str, int]]:
        top, *inner = java_path(facts)
        package, slash, _ = top.rpartition("/")
        # A class that is not public may live in a file named after another.
        file = package + slash + facts["source-file"].removesuffix(".java") if facts["source-file"] else top
        reply = self._jvm.ask_one(part.replace("/", ".") for part in (file, top, *inner))
        unknown, *parts = map(text, reply)
        if unknown:
            raise Unsupported(f"javac cannot find the type {unknown}; add classpath=JAR for the library that has it")
        return set(zip(parts[::3], parts[1::3], map(int, parts[2::3]), strict=True))
