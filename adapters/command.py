"""`cmd:COMMAND`: a process for each case."""

import os
import re
import signal
import subprocess
import sys
from typing import Any

from oracle import Adapter, Crashed, OracleError, Parts, Rejected, context
from oracle.adapters._argv import Template, canonical
from oracle.adapters._child import Child, describe_exit
from oracle.adapters._payload import as_bytes
from oracle.adapters._scratch import Scratch
from oracle.adapters._tracebacks import failure

# A shell or launcher reports the death of the program that it ran as 128 plus the signal.
_FATAL = {
    128 + number: number
    for number in (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGKILL, signal.SIGSEGV)
}
_EXTENSION = re.compile(r"(?:\.tar)?\.[A-Za-z0-9_+-]{1,20}\Z")


class Command(Adapter):
    """Runs a command line in an empty folder. Its value is its stdout, and any file that it wrote there.

    `suffix` is the extension of the input file `{}`, by default that of the corpus file.
    """

    rejects = Rejected

    def __init__(self, command: str, *, suffix: str | None = None) -> None:
        self.command = command
        self.suffix = suffix
        self.name = f"cmd:{command}"
        self.notes = ["stderr is shown but not compared"]

    def setup(self) -> None:
        if self.suffix is not None and not re.fullmatch(r"[\w.+-]*", str(self.suffix)):
            raise OracleError(f"suffix={self.suffix!r} is not a file extension", hint="write it like '.py'")
        self._template = Template(self.command)
        self._stamps = {path: _stamp(path) for path in self._template.files}
        self._scratch = Scratch()

    def teardown(self) -> None:
        self._scratch.close()

    def identity(self) -> str:
        return f"cmd:{canonical(self._template.fill(None, '{}'))} {self.suffix or ''}".rstrip()

    def version(self) -> str | None:
        if os.sep in self._template.program:
            return None  # The user's own script might ignore --version and do its work.
        self._scratch.prepare({})
        argv = [self._template.executable, "--version"]
        try:
            answer = subprocess.run(argv, cwd=self._scratch.path, input=b"", capture_output=True, timeout=2, check=True)
        except (OSError, subprocess.SubprocessError):
            return None
        line = answer.stdout.decode(errors="replace").strip().partition("\n")[0]
        return line[:100] if re.search(r"\d\.\d", line) else None

    def run(self, case: Any, /) -> bytes | Parts:
        template, scratch = self._template, self._scratch
        if context.in_place and template.takes_file and isinstance(case, os.PathLike):
            file_name, argv, data = "", template.fill(case, os.fspath(case)), b""
        else:
            file_name = self._file_name(case) if template.takes_file else ""
            argv = template.fill(case, file_name)
            data = as_bytes(case.get("stdin", b"") if template.keys and isinstance(case, dict) else case)
        scratch.prepare({file_name: data} if file_name else {})
        child = Child(argv, scratch.path, b"" if file_name else data)
        try:
            status = child.wait()
        finally:
            child.kill()
            if stderr := child.take_stderr().replace(scratch.path, "<scratch>"):
                print(stderr, end="", file=sys.stderr, flush=True)
        self._check_named_files()
        if status < 0 or status in _FATAL:
            raise Crashed(f"the command {describe_exit(-_FATAL[status] if status > 0 else status)}")
        if status and (failed := failure(stderr)):
            raise failed
        stdout = scratch.anonymize(bytes(child.output))
        files = scratch.changes()
        output = Parts(stdout=stdout, files=files) if files else stdout
        if status:
            message = stderr.strip().partition("\n")[0][:500]
            answer = Parts(status=status, stdout=stdout, **({"files": files} if files else {}))
            raise Rejected(message, kind=f"exit {status}", output=answer)
        return output

    def _file_name(self, case: Any) -> str:
        if self.suffix is not None:
            return f"input.{self.suffix.lstrip('.')}".rstrip(".")
        found = _EXTENSION.search(os.fspath(case) if isinstance(case, os.PathLike) else context.case_id or "")
        return f"input{found[0] if found else ''}"

    def _check_named_files(self) -> None:
        """An answer written outside the scratch folder would go uncompared, and both sides would share the file."""
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                raise OracleError(
                    f"{path} changed while {self.name} ran: an argument that names an existing file means that file",
                    hint="if it is the command's output, use a name that does not exist here, so that it is compared",
                )


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
