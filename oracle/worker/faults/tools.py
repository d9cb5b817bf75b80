"""Stand-ins for the programs that a side runs. Each passes on to the real one, except during a case that breaks it."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from oracle.adapter import Unavailable, Unsupported, context

# A hanging stand-in ends by itself once its case is over, or the scratch folder is gone.
_SCRIPT = """#!/bin/sh
if [ -e {state}.tool-crashes ]; then
    : > {state}.ran
    ulimit -c 0
    kill -SEGV $$
elif [ -e {state}.tool-hangs ]; then
    : > {state}.ran
    while [ -e {state}.tool-hangs ]; do {sleep} 0.1; done
    exit 1
fi
exec {real} "$@"
"""


def install(tools: Sequence[str]) -> None:
    """Put the stand-ins first on this worker's PATH."""
    assert context.scratch
    folder = Path(context.scratch, "tools")
    programs = folder / "bin"
    programs.mkdir(parents=True)
    for tool in tools:
        real = shutil.which(tool)
        if real is None:
            raise Unavailable(f"--faults names the program {tool!r}, which is not on PATH")
        words = {"state": folder / tool, "real": os.path.abspath(real), "sleep": shutil.which("sleep")}
        (programs / tool).write_text(_SCRIPT.format_map({key: shlex.quote(str(word)) for key, word in words.items()}))
        (programs / tool).chmod(0o755)
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ.get('PATH', os.defpath)}"


@contextmanager
def broken(scratch: Path, fault: str, tool: str) -> Iterator[None]:
    """Inside this block, the stand-in for `tool` hangs or crashes."""
    folder = scratch / "tools"
    switch, ran = folder / f"{tool}.{fault}", folder / f"{tool}.ran"
    if not (folder / "bin" / tool).exists():
        raise Unsupported(f"this case needs --faults {fault}={tool}")
    ran.unlink(missing_ok=True)
    switch.touch()
    try:
        yield
    finally:
        switch.unlink()
        if not ran.exists():
            raise Unsupported(f"{fault} cannot be staged: the side did not run {tool} from PATH")
