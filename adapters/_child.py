"""A child process whose three pipes are served together, so that neither end ever blocks the other."""

import contextlib
import errno
import os
import selectors
import signal
import subprocess

from oracle import Crashed, OracleError, Unsupported, context

_CHUNK = 1 << 16
_STDERR_KEPT = 1 << 16
_LINGER = 0.2
"""How long the pipes of a dead process may stay silent before we conclude that a stray grandchild holds them."""


class Child:
    """It stays in the caller's process group, so a time limit that kills the caller kills it too."""

    def __init__(self, argv: list[str], cwd: str) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(argv, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise Unsupported("the arguments are longer than the system allows") from None
            hint = "if it is a script, check that its first line is #! and an interpreter that exists"
            raise OracleError(f"cannot run {argv[0]}: {error.strerror}", hint=hint) from None
        assert self._process.stdin
        assert self._process.stdout
        assert self._process.stderr
        self._stdin, self._stdout, self._stderr = self._process.stdin, self._process.stdout, self._process.stderr
        os.set_blocking(self._stdin.fileno(), False)
        self._selector = selectors.PollSelector()
        self._selector.register(self._stdout, selectors.EVENT_READ)
        self._selector.register(self._stderr, selectors.EVENT_READ)
        self._unsent = bytearray()
        self._last_write = False
        self._errors = bytearray()
        self.output = bytearray()
        """What it wrote on stdout. The caller removes what it has used."""

    def send(self, data: bytes, *, last: bool = False) -> None:
        """Queue bytes for its stdin, which is closed after the last of them."""
        if self._stdin.closed:
            return
        waiting = bool(self._unsent)
        self._unsent += data
        self._last_write = last
        if not waiting:
            self._selector.register(self._stdin, selectors.EVENT_WRITE)
            self._write()

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._stdin.fileno(), self._unsent)]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent.clear()
            self._last_write = True
        if not self._unsent:
            self._selector.unregister(self._stdin)
            if self._last_write:
                self._stdin.close()

    def pump(self) -> bool:
        """Move whatever is ready, waiting briefly for it. False once no more can come."""
        if not self._selector.get_map():
            return False
        ready = self._selector.select(_LINGER)
        if not ready and self._process.poll() is not None:
            ready = self._selector.select(0)  # It may have written and died since the first look.
            if not ready:
                return False
        for key, _ in ready:
            if key.fileobj is self._stdin:
                self._write()
            elif not (data := os.read(key.fd, _CHUNK)):
                self._selector.unregister(key.fileobj)
            elif key.fileobj is self._stdout:
                self.output += data
            else:
                self._errors += data
                # Keep both ends: a panic names itself first, a Python traceback last.
                del self._errors[_STDERR_KEPT:-_STDERR_KEPT]
        if len(self.output) > context.max_output:
            raise too_much_output()
        return True

    def take_stderr(self) -> str:
        """What it wrote on stderr since the last call."""
        text = self._errors.decode(errors="backslashreplace")
        self._errors.clear()
        return text

    def wait(self) -> int:
        """Read to the end and give the exit status, which is negative for a signal."""
        while self.pump():
            pass
        return self._process.wait()

    def kill(self) -> None:
        """End it if it still runs, and free its pipes."""
        with self._process, self._selector:
            self._process.kill()


def too_much_output() -> Crashed:
    """Outputs that were cut short show nothing, so this is a crash, which never agrees."""
    return Crashed(f"wrote more than the limit of {context.max_output:,} bytes")


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"was killed by signal {-status}"


def last_lines(stderr: str, count: int = 10) -> str:
    """A tool's own last words, to end an error message with."""
    return "".join(f"\n  | {line[:500]}" for line in stderr.strip().splitlines()[-count:])
