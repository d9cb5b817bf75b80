"""Finding a JDK."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from oracle import Unavailable, context

OLDEST = 17
_INSTALL = (
    f"install JDK {OLDEST} or newer (`apt install default-jdk-headless`, `brew install openjdk` or "
    "`micromamba install -c conda-forge openjdk`), or point JAVA_HOME at one"
)
# These would change what the tools print, or load agents into them.
_AMBIENT = ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "JDK_JAVAC_OPTIONS", "CLASSPATH")


class NoJdk(Unavailable):
    """No usable JDK was found. Its one argument says why."""

    hint = _INSTALL

    def __str__(self) -> str:
        return f"{self.args[0]}; {self.hint}"


class Jdk(NamedTuple):
    """An installed JDK."""

    home: Path
    version: str
    release: str
    """The whole `release` file, which tells apart two builds of one version."""

    def tool(self, name: str) -> str:
        return str(self.home / "bin" / name)

    def environment(self) -> dict[str, str]:
        """The environment in which to run this JDK's tools."""
        kept = {name: value for name, value in os.environ.items() if name not in _AMBIENT}
        return kept | {"JAVA_HOME": str(self.home)}


def find_jdk(home: str | os.PathLike[str] | None = None) -> Jdk:
    """The JDK at `home`, else at JAVA_HOME, else the one whose javap is on PATH. Raises `Unavailable`."""
    if home is not None:
        return _jdk_at(Path(context.root, Path(home).expanduser()), "the jdk option")
    if java_home := os.environ.get("JAVA_HOME"):
        return _jdk_at(Path(java_home), "JAVA_HOME")
    javap = shutil.which("javap")
    if javap is None:
        raise NoJdk("no JDK: JAVA_HOME is not set and javap is not on PATH")
    found = Path(javap).resolve().parent.parent
    return _jdk_at(found if (found / "release").is_file() else _home_behind(javap), "javap on PATH")


def _home_behind(launcher: str) -> Path:
    """macOS and version managers put a stand-in on PATH, so only the JVM knows where it lives."""
    command = [launcher, "-J-XshowSettings:properties", "-version"]
    printed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).stderr
    home = re.search(rb"^ *java\.home = (.+)$", printed, re.MULTILINE)
    if home is None:
        raise NoJdk(f"no JDK: {launcher} does not start one")
    return Path(os.fsdecode(home[1]))


def _jdk_at(home: Path, origin: str) -> Jdk:
    # Homebrew's and conda's prefixes link to the tools of a JDK that lies deeper.
    real = (home / "bin" / "javap").resolve().parent.parent
    for part in ("bin/javap", "bin/javac", "bin/java", "release"):
        if not (real / part).is_file():
            raise NoJdk(f"no JDK: {origin} leads to {home}, which has no {part}")
    release = (real / "release").read_text(encoding="utf-8")
    version = re.search(r'^JAVA_VERSION="((\d+)[^"]*)"', release, re.MULTILINE)
    if version is None or int(version[2]) < OLDEST:
        what = f"JDK {version[1]}" if version else "a JDK of no known version"
        raise NoJdk(f"{origin} leads to {what} in {home}")
    return Jdk(real, version[1], release)
