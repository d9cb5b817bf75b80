"""What the JVM tests share."""

import os
from functools import cache
from zipfile import ZipFile

import pytest

from oracle.fixtures.jvm import jars, why_unavailable


def needs(part):
    reason = why_unavailable(part)
    return pytest.mark.skipif(reason is not None, reason=str(reason))


needs_jdk = [pytest.mark.integration, needs("java")]
NEWER_JDK = os.environ.get("ORACLE_TEST_NEWER_JDK")
needs_newer_jdk = pytest.mark.skipif(not NEWER_JDK, reason="ORACLE_TEST_NEWER_JDK does not name a second JDK")


@cache
def classes(part="java"):
    """A part's class files, by name without the package."""
    with ZipFile(jars(part).binary) as jar:
        names = (name for name in jar.namelist() if name.endswith(".class"))
        return {name.rpartition("/")[2].removesuffix(".class"): jar.read(name) for name in names}


def renamed(class_file, old, new):
    """The class with one string of its constant pool replaced, for names that no compiler would write."""
    before, after = (b"\1" + len(text).to_bytes(2) + text for text in (old, new))
    assert class_file.count(before) == 1
    return class_file.replace(before, after)
