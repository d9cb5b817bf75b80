"""One long-lived JVM that answers many requests, on several threads. java/Server.java is its other half."""

import struct
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from oracle import Crashed, Failed, Rejected, context
from oracle.adapters.jvm.builds import built, fingerprint, javac
from oracle.adapters.jvm.jdk import Jdk

SOURCES = Path(__file__).with_name("java")
_ANSWERED, _REFUSED = 0, 1
_FLAGS = (
    # A run is over before the optimizing compiler repays the core that it takes.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Xms128m",
    "-Xss16m",
    # stdout carries the answers, and the JVM's own warnings would go there.
    "-Xlog:disable",
    "-XX:+DisplayVMOutputToStderr",
    "-XX:+SuppressFatalErrorMessage",
    "-Duser.language=en",
    "-Duser.country=US",
    "-Dfile.encoding=UTF-8",
)


class WarmJvm:
    """Runs the class `service` of java/. The JVM starts with the first request, and again after it died."""

    def __init__(self, jdk: Jdk, service: str, *arguments: str, exports: Sequence[str] = ()) -> None:
        sources = [SOURCES / "Server.java", SOURCES / f"{service}.java"]
        access = [f"--add-exports={package}=ALL-UNNAMED" for package in exports]
        access += [f"--add-modules={package.partition('/')[0]}" for package in exports]
        classes = built(
            service,
            fingerprint(sources, jdk.release, *access),
            # Inline concatenation spares each start the set-up of method handles.
            lambda folder: javac(jdk, *access, "-XDstringConcat=inline", "-d", folder, *sources),
        )
        self._command = [jdk.tool("java"), *_FLAGS, *access, f"-Dthreads={context.jobs}", "-cp", str(classes)]
        self._command += [service, *arguments]
        self._environment = jdk.environment()
        self._process: subprocess.Popen[bytes] | None = None
        self._unread = 0

    def ask(self, requests: Sequence[Sequence[bytes]]) -> Iterator[list[bytes] | Rejected | Failed]:
        """Yield the reply to each request, in order. A request and a reply are each a list of byte strings."""
        if self._unread:
            # An earlier caller stopped listening, and its replies must not pass for ours.
            self.close()
        if not requests:
            return
        if self._process is None:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, env=self._environment)
        process = self._process
        assert process.stdin
        assert process.stdout
        self._unread = len(requests)
        try:
            # The server reads ahead without limit, so writing everything first cannot deadlock.
            for request in requests:
                process.stdin.write(struct.pack(">i", len(request)))
                for part in request:
                    process.stdin.write(struct.pack(">i", len(part)) + part)
            process.stdin.flush()
            for _ in requests:
                reply = _read_reply(process.stdout)
                self._unread -= 1
                yield reply
        except (BrokenPipeError, EOFError):
            status = process.wait()
            self.close()
            raise Crashed(f"the JVM ended with status {status}") from None

    def ask_one(self, parts: Iterable[str]) -> list[bytes]:
        """The reply to one request of texts. A refusal or a failure is raised."""
        (reply,) = self.ask([[part.encode("utf-16-be", "surrogatepass") for part in parts]])
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        process, self._process, self._unread = self._process, None, 0
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


def text(part: bytes) -> str:
    """A Java string from a reply. It may hold lone surrogates, which UTF-8 could not carry."""
    return part.decode("utf-16-be", "surrogatepass")


def _read_reply(stream: IO[bytes]) -> list[bytes] | Rejected | Failed:
    status, count = struct.unpack(">ii", _read(stream, 8))
    parts = [_read(stream, int.from_bytes(_read(stream, 4))) for _ in range(count)]
    if status == _ANSWERED:
        return parts
    if status == _REFUSED:
        return Rejected(text(parts[0]))
    return Failed(text(parts[1]), kind=text(parts[0]))


def _read(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data
