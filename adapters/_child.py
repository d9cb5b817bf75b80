"""A child process whose three pipes are served together, so that neither end ever blocks the other."""

import contextlib
import errno
import fcntl
import os
import select
import signal
import subprocess
import sys
import termios

from oracle import Crashed, OracleError, Unsupported, context

_CHUNK = 1 << 16
_STDERR_KEPT = 1 << 16
_FATAL_SIGNALS = (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGKILL, signal.SIGSEGV)
_LINGER_MS = 200
"""How long the pipes of a dead process may stay silent before we conclude that a stray grandchild holds them."""


class Child:
    """A running child process, with its pipes.

    It stays in the caller's process group, so a time limit that kills the caller kills it too.
    The pipes are bare descriptors: file objects and a selector would add a sixth to the cost of a quick command.
    """

    def __init__(
        self,
        argv: list[str],
        cwd: str,
        whole_input: bytes | None = None,
        *,
        watched: bool = False,
        whole_stderr: bool = False,
    ) -> None:
        """Without `whole_input`, its stdin stays open for `send`. `watched` is needed for `left_input_unread`."""
        self._whole_stderr = whole_stderr
        (stdin, self._stdin), (self._stdout, stdout), (self._stderr, stderr) = os.pipe(), os.pipe(), os.pipe()
        self._open = {self._stdin, self._stdout, self._stderr}
        self._their_stdin = os.dup(stdin) if watched else None
        self._written, self._unread = 0, False
        self._unsent = bytearray()
        self._last_write = False
        self.errors = bytearray()
        """What it wrote on stderr: only both ends of a long text, unless `whole_stderr` was asked for."""
        self.output = bytearray()
        """What it wrote on stdout. The caller removes what it has used."""
        if whole_input is None or len(whole_input) > select.PIPE_BUF:
            os.set_blocking(self._stdin, False)
        if whole_input is not None:
            self.send(whole_input, last=True)  # before it starts, so that it need not wait and be woken
        try:
            self._process = subprocess.Popen(argv, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr)
        except OSError as error:
            self._close_all()
            if error.errno == errno.E2BIG:
                raise Unsupported("the arguments are longer than the system allows") from None
            hint = "if it is a script, check that its first line is #! and an interpreter that exists"
            raise OracleError(f"cannot run {argv[0]}: {error.strerror}", hint=hint) from None
        finally:
            for theirs in (stdin, stdout, stderr):
                os.close(theirs)

    def _close(self, *pipes: int) -> None:
        for pipe in pipes:
            self._open.remove(pipe)
            os.close(pipe)

    def _close_all(self) -> None:
        self._close(*self._open)
        self._stop_watching()

    def left_input_unread(self) -> bool:
        """Whether it read nothing from stdin. Ask after `wait`."""
        self._stop_watching()
        return self._unread

    def _stop_watching(self) -> None:
        if self._their_stdin is not None:
            waiting = fcntl.ioctl(self._their_stdin, termios.FIONREAD, bytes(4))
            self._unread = int.from_bytes(waiting, sys.byteorder) == self._written
            os.close(self._their_stdin)
            self._their_stdin = None

    def send(self, data: bytes, *, last: bool = False) -> None:
        """Queue bytes for its stdin, which is closed after the last of them."""
        if self._stdin in self._open:
            self._unsent += data
            self._last_write = last
            self._write()

    def _write(self) -> None:
        try:
            count = os.write(self._stdin, self._unsent)
            self._written += count
            del self._unsent[:count]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent.clear()
            self._last_write = True
        if self._last_write and not self._unsent:
            self._close(self._stdin)

    def pump(self) -> bool:
        """Move whatever is ready, waiting briefly for it. False once no more can come."""
        if self._open <= {self._stdin}:
            if not self._unsent:
                return False
            self._stop_watching()  # Our own end of the pipe would hide that it has gone.
        poll = select.poll()
        for pipe in self._open:
            if pipe != self._stdin or self._unsent:
                poll.register(pipe, select.POLLOUT if pipe == self._stdin else select.POLLIN)
        ready = poll.poll(_LINGER_MS)
        if not ready and self._process.poll() is not None:
            ready = poll.poll(0)  # It may have written and died since the first look.
            if not ready:
                return False
        for pipe, _ in ready:
            if pipe == self._stdin:
                self._write()
            elif not (data := os.read(pipe, _CHUNK)):
                self._close(pipe)
            elif pipe == self._stdout:
                self.output += data
            else:
                self.errors += data
                if not self._whole_stderr:  # A panic names itself first, and a Python traceback last.
                    del self.errors[_STDERR_KEPT:-_STDERR_KEPT]
        if len(self.output) + len(self.errors) * self._whole_stderr > context.max_output:
            raise too_much_output()
        return True

    def take_stderr(self) -> str:
        """What it wrote on stderr since the last call."""
        text = self.errors.decode(errors="backslashreplace")
        self.errors.clear()
        return text

    def wait(self) -> int:
        """Read to the end and give the exit status, which is negative for a signal."""
        while self.pump():
            pass
        return self._process.wait()

    def kill(self) -> None:
        """End it if it still runs, and free its pipes."""
        self._close_all()
        if self._process.returncode is None:
            self._process.kill()
            self._process.wait()


def too_much_output() -> Crashed:
    """Outputs that were cut short show nothing, so this is a crash, which never agrees."""
    return Crashed(f"wrote more than the limit of {context.max_output:,} bytes")


def raise_if_killed(status: int, who: str) -> None:
    """Raise `Crashed` if a signal ended the process. A shell or launcher reports that as 128 plus the signal."""
    if status < 0 or status - 128 in _FATAL_SIGNALS:
        raise Crashed(f"{who} {describe_exit(status if status < 0 else 128 - status)}")


def describe_exit(status: int) -> str:
    """How a process ended, as the end of a sentence."""
    if status >= 0:
        return f"exited with status {status}"
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"was killed by signal {-status}"


def last_lines(stderr: str, count: int = 10) -> str:
    """A tool's own last words, to end an error message with."""
    return "".join(f"\n  | {line[:500]}" for line in stderr.strip().splitlines()[-count:])
