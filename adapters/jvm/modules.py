"""The classes of one of the JDK's own modules, as a jar."""

import re
import tempfile
from functools import partial
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from oracle import OracleError
from oracle.adapters.jvm.builds import built, fingerprint, run_tool
from oracle.adapters.jvm.jdk import Jdk, find_jdk
from oracle.errors import nearest


def module_jar(module: str) -> Path:
    """Taken from the run-time image, which every JDK has: some ship no jmods."""
    jdk = find_jdk()
    listed = re.search(r'^MODULES="(.*)"', jdk.release, re.MULTILINE)
    modules = listed[1].split() if listed else []
    if module not in modules:
        raise OracleError(f"JDK {jdk.version} has no module {module!r}", hint=nearest(module, modules))
    return built(f"jdk-{module}", fingerprint([], jdk.release), partial(_export, jdk, module)) / f"{module}.jar"


def _export(jdk: Jdk, module: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="oracle-") as scratch, ZipFile(folder / f"{module}.jar", "w") as jar:
        only = rf"--include=regex:/{re.escape(module)}/.*\.class"
        run_tool(jdk, [jdk.tool("jimage"), "extract", f"--dir={scratch}", only, jdk.home / "lib" / "modules"])
        root = Path(scratch, module)
        for path in sorted(root.rglob("*.class")):
            jar.writestr(ZipInfo(path.relative_to(root).as_posix()), path.read_bytes())
