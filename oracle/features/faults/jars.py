"""Faults of class files and jars."""

import re
import struct
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from oracle.features.faults.good import Good, Variants
from oracle.worker.faults.archive import Inapplicable, archive_form

MAGIC = b"\xca\xfe\xba\xbe"
_MANIFEST = "META-INF/MANIFEST.MF"
_FUTURE = 200  # the major version of a Java 156


def _classes(good: Good) -> list[tuple[str, bytes]]:
    classes = [
        (name, content)
        for name, content in good.archive.entries
        if name.endswith(".class") and content.startswith(MAGIC) and "-" not in name  # no module-info, no META-INF
    ]
    if not classes or good.archive.form != "zip":
        raise Inapplicable("the archive is no jar with classes")
    return classes


def _a_class(good: Good) -> tuple[str, bytes]:
    return good.random("class").choice(_classes(good))


def _patched_class(good: Good, offset: int, patch: bytes) -> Callable[[], bytes]:
    """Of a class file, or of a jar with one such class among its good ones."""

    def patched(content: bytes) -> bytes:
        return content[:offset] + patch + content[offset + len(patch) :]

    if good.content[:4] == MAGIC:
        return good.holding(patched, good.content)
    if archive_form(good.content) != "zip":
        raise Inapplicable("the input is no class file or jar")
    chosen, _ = _a_class(good)
    entries = [(name, patched(content) if name == chosen else content) for name, content in good.archive.entries]
    return good.holding(good.archive.write, entries)


def future_version(good: Good) -> Variants:
    """A class file of a Java version that does not exist yet."""
    yield "", _patched_class(good, 4, struct.pack(">HH", 0, _FUTURE))


def bad_magic(good: Good) -> Variants:
    """A class file with a wrong magic number."""
    yield "", _patched_class(good, 0, b"\xde\xad\xbe\xef")


def only_resources(good: Good) -> Variants:
    """The jar without its classes."""
    _classes(good)
    resources = [entry for entry in good.archive.entries if not entry[0].endswith(".class")]
    yield "", good.holding(good.archive.write, [*resources, ("resource.properties", b"key=value\n")])


def class_folder(good: Good) -> Variants:
    """The jar with a folder whose name ends in .class."""
    _classes(good)
    folder = [("X.class/", b""), ("X.class/resource.properties", b"key=value\n")]
    yield "", good.holding(good.archive.write, [*good.archive.entries, *folder])


def multi_release(good: Good) -> Variants:
    """The jar with other versions of one class for Java 9 and 11."""
    name, _ = _a_class(good)
    versions = {f"META-INF/versions/{n}/{name}": other_version(name, f"onlyInJava{n}") for n in (9, 11)}
    entries = [entry for entry in _with_attribute(good, "Multi-Release", "true") if entry[0] not in versions]
    yield "", good.holding(good.archive.write, [*entries, *versions.items()])


def duplicate_across(good: Good) -> Variants:
    """The jar with a second one on its class path that holds one of its classes again."""
    name, _ = _a_class(good)
    second = "second-copy.jar" if PurePosixPath(good.file.name).name == "second.jar" else "second.jar"
    neighbours = {second: good.archive.write([(name, other_version(name, "duplicate"))])}

    def payload() -> bytes:
        first = good.replaced(good.archive.write(_with_attribute(good, "Class-Path", second)))
        return good.staged("duplicate-across", first, neighbours=neighbours)()

    yield "", payload


def stale_sources(good: Good) -> Variants:
    """The jar beside a sources jar whose classes have other members."""
    names = [name.removesuffix(".class") for name, _ in _classes(good) if "$" not in name]
    yield "", _with_sources(good, "stale-sources", names)


def unrelated_sources(good: Good) -> Variants:
    """The jar beside a sources jar of other classes."""
    _classes(good)
    yield "", _with_sources(good, "unrelated-sources", ["org/example/unrelated/Other"])


def _with_sources(good: Good, fault: str, names: Sequence[str]) -> Callable[[], bytes]:
    """The jar, with a sources jar where Maven would put it. Each class there has one method that the jar's lacks."""
    jar = f"{PurePosixPath(good.file.name).stem}-sources.jar"

    def source(name: str) -> tuple[str, bytes]:
        package, _, simple = name.rpartition("/")
        header = f"package {package.replace('/', '.')};\n\n" if package else ""
        return f"{name}.java", f"{header}public class {simple} {{\n    public void removedLongAgo() {{}}\n}}\n".encode()

    return lambda: good.staged(fault, neighbours={jar: good.archive.write(list(map(source, names)))})()


def _with_attribute(good: Good, key: str, value: str) -> list[tuple[str, bytes]]:
    """The jar's entries, with a main attribute set in its manifest."""
    manifest = dict(good.archive.entries).get(_MANIFEST) or b"Manifest-Version: 1.0\r\n"
    manifest = re.sub(rb"(?im)^%b:.*\n(?: .*\n)*" % key.encode(), b"", manifest.rstrip() + b"\r\n")
    # The first line is the version, which is too short to have been continued.
    first, _, rest = manifest.partition(b"\n")
    manifest = first + f"\n{key}: {value}\r\n".encode() + rest
    return [(_MANIFEST, manifest), *(entry for entry in good.archive.entries if entry[0] != _MANIFEST)]


def other_version(entry: str, field: str) -> bytes:
    """A valid class file for this entry of a jar, whose only member is `public int FIELD`."""

    def utf8(text: str) -> bytes:
        data = text.encode(errors="replace")
        return struct.pack(">BH", 1, len(data)) + data

    name = entry.removesuffix(".class")
    pool = [utf8(name), b"\7\0\1", utf8("java/lang/Object"), b"\7\0\3", utf8(field), utf8("I")]
    header = MAGIC + struct.pack(">HHH", 0, 52, len(pool) + 1)
    public_class = struct.pack(">HHHH", 0x21, 2, 4, 0)
    one_field = struct.pack(">HHHHH", 1, 0x1, 5, 6, 0)
    return b"".join([header, *pool, public_class, one_field, struct.pack(">HH", 0, 0)])
