"""`cmd:COMMAND`: a process for each case."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable
from typing import NamedTuple

from oracle import Adapter, OracleError, Parts, Rejected, Unsupported, context
from oracle.adapters._argv import Template, canonical
from oracle.adapters._case import Given, as_record, given_by, is_record
from oracle.adapters._child import Child, raise_if_killed
from oracle.adapters._payload import as_bytes
from oracle.adapters._scratch import Scratch
from oracle.adapters._tracebacks import failure
from oracle.support import shell
from oracle.worker.answers import remarks
from oracle.worker.intake import STDERR_NOTE

_EXTENSION = re.compile(r"(?:\.tar)?\.[A-Za-z0-9_+-]{1,20}\Z")
_NOT_FOUND = re.compile(r"^.*(?:no such file|NoSuchFile|does not exist).*$", re.IGNORECASE | re.MULTILINE)


class Invocation(NamedTuple):
    """All that a command gets for one case."""

    argv: list[str]
    stdin: bytes
    files: dict[str, bytes]
    """What its folder holds at the start, by relative path."""
    exit: int | None = None
    """The status that the case expects."""


class Command(Adapter):
    """Runs a command line in an empty folder. Its value is its stdout, and any file that it wrote there.

    `suffix` is the extension of the input file `{}`, by default that of the corpus file.
    """

    side_kind = "cmd"
    rejects = Rejected
    compares_stderr = False

    def __init__(self, command: str, *, suffix: str | None = None) -> None:
        self.command = command
        self.suffix = suffix
        self.name = f"cmd:{command}"
        self.notes = [STDERR_NOTE]

    def setup(self) -> None:
        if self.suffix is not None and not re.fullmatch(r"[\w.+-]*", str(self.suffix)):
            raise OracleError(f"suffix={self.suffix!r} is not a file extension", hint="write it like '.py'")
        self._template = Template(self.command)
        if self.suffix is not None and not self._template.takes_file:
            hint = "add {} to the command where the input file's name belongs, or drop suffix"
            raise OracleError("suffix names the input file, and this command gets its input on stdin", hint=hint)
        self._stamps = {path: _stamp(path) for path in self._template.files}
        self._scratch = Scratch()

    def teardown(self) -> None:
        self._scratch.close()

    @property
    def argument_keys(self) -> list[str]:
        """The keys of a case that fill the command line. Known after `setup`."""
        return self._template.keys

    def case_check(self) -> tuple[object, ...]:
        return ("command", self.argument_keys) if self.argument_keys else ("stdin",)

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

    def run(self, case: object, /) -> bytes | Parts:
        template, scratch = self._template, self._scratch
        argv, data, given, expected = self._invocation(case)
        scratch.prepare(given)
        on_stdin = not (given or template.takes_file or template.keys)
        child = Child(argv, scratch.path, data, watched=on_stdin, whole_stderr=self.compares_stderr)
        try:
            status = child.wait()
            if on_stdin and data and child.left_input_unread():
                self._note_unread(case)
        finally:
            child.kill()
            if self.compares_stderr:
                self._observe_stderr(bytes(child.errors))
            if stderr := child.take_stderr().replace(scratch.path, "<scratch>"):
                print(stderr, end="", file=sys.stderr, flush=True)
        self._check_named_files()
        raise_if_killed(status, "the command")
        if status and not context.repeating:
            _check_files_were_found(argv, stderr)
        if expected not in (None, status):
            remarks["missed_exit"] = status, expected or 0
        stdout = scratch.anonymize(bytes(child.output))
        files = scratch.changes()
        output = Parts(stdout=stdout, files=files) if files else stdout
        if status:
            message = stderr.strip().partition("\n")[0][:500]
            answer = Parts(status=status, stdout=stdout, **({"files": files} if files else {}))
            if failed := failure(stderr):
                failed.output = answer
                raise failed
            raise Rejected(message, kind=f"exit {status}", output=answer)
        return output

    def help(self) -> str:
        """What the command prints for --help, on stdout and stderr and whatever its status."""
        self._scratch.prepare({})
        child = Child([*self._template.fixed(), "--help"], self._scratch.path, b"", whole_stderr=True)
        try:
            raise_if_killed(child.wait(), "the command")
        finally:
            child.kill()
        return f"{child.output.decode(errors='replace')}\n{child.take_stderr()}"

    def reproduction(self, case: object, /) -> str:
        """The line is for passing on, so the case's own credentials are left out."""
        from oracle.support.case_credentials import in_case
        from oracle.support.secrets import Secrets

        invocation, secrets = self._invocation(case), Secrets()
        secrets.add(*in_case([case, invocation.stdin, [*invocation.files.values()]]))
        return secrets.as_variables(self._shell_line(invocation), os.environ)

    def _shell_line(self, invocation: Invocation) -> str:
        template = self._template
        argv, stdin, files, _ = invocation
        line = shell.command([argv[0] if os.sep in template.program else template.program, *argv[1:]])
        line = f"{shell.printing(stdin)} | {line}" if stdin else f"{line} </dev/null"
        if not (files or template.keys):
            return line
        # The case's files and arguments must not touch the folder in which the line is pasted.
        folders = sorted({f"./{folder}" for name in files if (folder := os.path.dirname(name))})
        steps = ['cd "$(mktemp -d)"', *([shell.command(["mkdir", "-p", *folders])] if folders else [])]
        steps += [f"{shell.printing(content)} > {shell.quoted(name)}" for name, content in files.items()]
        return f"({' && '.join([*steps, line])})"

    def _invocation(self, case: object) -> Invocation:
        template = self._template
        case = as_record(case, template.keys)
        if template.keys and not isinstance(case, dict):
            raise Unsupported(f"only a dict can fill {{{template.keys[0]}}}, and the case is a {type(case).__name__}")
        if context.in_place and template.takes_file and isinstance(case, os.PathLike):
            return Invocation(template.fill(case, os.fspath(case)), b"", {})
        file_name = self._file_name(case) if template.takes_file else ""
        argv = template.fill(case, file_name)
        given = Given(case, {}, None)
        if isinstance(case, dict) and (template.keys or is_record(case)):
            try:
                given = given_by(case, template.keys)
            except ValueError as error:  # Shrinking and searching make such cases, and a given one was refused before.
                raise Unsupported(str(error)) from None
        self._check_case_files(given.files, file_name)
        data, files = as_bytes(given.stdin), {name: as_bytes(content) for name, content in given.files.items()}
        if file_name:
            data, files[file_name] = b"", data
        return Invocation(argv, data, files, given.exit)

    def _check_case_files(self, names: Iterable[str], file_name: str) -> None:
        """The command must get the case's file, and not a namesake of it."""
        for name in names:
            if name.partition("/")[0] == file_name:
                raise Unsupported(f"the case's file {name} has the name that {{}} gives its stdin")
            for taken in self._template.relative_names:
                if name == taken or name.startswith(f"{taken}/"):
                    raise OracleError(
                        f"case {context.case_id} gives the file {name}, but the argument {taken} means your own",
                        hint="rename one of the two, or pass the name from the case, in a {key}",
                    )

    def _observe_stderr(self, stderr: bytes) -> None:
        """A program calls itself by the path that started it, where a shell would have given it the name as typed."""
        as_typed = stderr.replace(os.fsencode(self._template.executable), os.fsencode(self._template.program))
        context.observe("printed", {"stderr": self._scratch.anonymize(as_typed).decode(errors="surrogateescape")})

    def _note_unread(self, case: object) -> None:
        # In `jq '{name}'` the braces are the command's own, but then it reads the case.
        if isinstance(case, dict) and (unfilled := self._template.literal_keys.intersection(case)):
            raise OracleError(
                f"{self.name} got {{{min(unfilled)}}} as it is written, and did not read the case from stdin",
                hint="a placeholder stands outside quotes, and its key has only letters, digits and _",
            )
        remarks["unread"] = True

    def _file_name(self, case: object) -> str:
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


def comparing_stderr(adapter: Adapter) -> Adapter:
    """What --stderr does to each side. Goldens hold the stderr that they were recorded with."""
    if isinstance(adapter, Command):
        adapter.compares_stderr = True
        adapter.notes = [note for note in adapter.notes if note != STDERR_NOTE]
    elif adapter.side_kind != "golden":
        raise OracleError("--stderr is for commands, and this side is none", hint="run it as cmd:..., or drop --stderr")
    return adapter


def _check_files_were_found(argv: list[str], stderr: str) -> None:
    """Two commands that miss one of the user's files, since they run in another folder, would fail alike."""
    missing = {word for line in _NOT_FOUND.findall(stderr) for word in re.findall(r"[\w./-]*\w", line)}
    for name in sorted(missing.intersection(re.findall(r"[\w./-]*\w", " ".join(argv[1:])))):
        path = os.path.join(context.root, name)
        if not os.path.isabs(name) and os.path.exists(path):
            raise OracleError(
                f"case {context.case_id}: the command did not find {name}, since each case runs in an empty folder",
                hint=f"write {os.path.abspath(path)}, or make the file's content the input and pass it as {{}}",
            )


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
