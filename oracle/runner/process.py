"""One worker process, as the parent sees it."""

import gc
import mmap
import os
import pickle
import resource
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn

from oracle.adapter import Adapter
from oracle.errors import OracleError
from oracle.runner.capture import Capture
from oracle.runner.hosts import HostedWorker, hosts, key_of
from oracle.runner.inbox import Inbox
from oracle.runner.launch import Launch, Limits
from oracle.runner.layout import source_folders
from oracle.runner.reaper import Reaper
from oracle.values import payload
from oracle.worker import boot
from oracle.worker.effects import CURRENT_TEST
from oracle.worker.host import fork
from oracle.worker.identity import is_library
from oracle.worker.protocol import Batch, Preparation, Report, Settings, Start
from oracle.worker.serve import LAST_WORDS, counter_file, frame, serve
from oracle.worker.session import BETWEEN_CASES

if TYPE_CHECKING:
    from oracle.runner.kept.workers import Keeper, Offer

_CHANNEL_BYTES = 1 << 20
_BYTES_IN_MAXRSS = 1 if sys.platform == "darwin" else 1024

# The parent's ends of every live worker's pipes. A forked worker closes them, or no other would see its own close.
parent_fds: set[int] = set()


@contextmanager
def needing_room() -> Iterator[None]:
    """Turns a full disk into an error that says so."""
    try:
        yield
    except (OSError, ValueError) as error:  # mmap refuses a file that could not be written in full
        raise OracleError(f"cannot start a worker: {error}", hint="free some space, or set TMPDIR") from None


class Process:
    """Starts a worker as a fork of this process, a fork of a host or a new interpreter, and talks to it."""

    def __init__(
        self, launch: Launch, limits: Limits, settings: Settings, reaper: Reaper, keeper: "Keeper | None" = None
    ) -> None:
        self.keeper = keeper
        """Given where the worker, a fork of this process, is to wait for another side when its own is done."""
        self._reaper = reaper
        self._inbox = Inbox[Report]()
        self._status: int | None = None
        self._popen: subprocess.Popen[bytes] | None = None
        self._hosted: HostedWorker | None = None
        self._baseline: int | None = None if launch.forked else 0
        if keeper:  # this process may be much smaller by the time that the worker is weighed
            self._baseline = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_IN_MAXRSS
        self.heirlooms = len(payload.heirlooms)
        shipped = b"" if launch.forked else _shipped(settings, launch)
        if launch.cwd and not launch.cwd.is_dir():
            raise OracleError(f"cannot start {launch.name}: its cwd, {launch.cwd}, is not a folder")

        counter = self._make_scratch(settings)
        self.channel, theirs = socket.socketpair()
        for end in (self.channel, theirs):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _CHANNEL_BYTES)
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        self.stdout, self.stderr = Capture(out, limits.max_capture), Capture(err, limits.max_capture)
        self._fds = (self.channel.fileno(), out, err)
        parent_fds.update(self._fds)
        descriptors, start = (theirs.fileno(), counter, their_out, their_err), None
        try:
            if launch.forked:
                self.pid = fork()
                if not self.pid:
                    if isinstance(launch.target, str):
                        sys.path[:0] = import_path(launch, limits)
                    _become_worker(launch, {**launch.env, reaper.mark: "1"}, descriptors, settings, keeper)
            else:
                start = self._start_apart(launch, limits, settings, shipped, descriptors)
        except OSError as error:
            self.close()
            raise OracleError(f"cannot start {launch.name}: {error}") from None
        finally:
            theirs.close()
            for fd in (counter, their_out, their_err):
                os.close(fd)
        reaper.watch(self.pid)
        self.channel.settimeout(limits.start_timeout)
        if start:
            self.send(start)

    def _make_scratch(self, settings: Settings) -> int:
        """Make the worker's own folder and its counter. Returns a descriptor of the counter."""
        os.mkdir(settings["context"]["scratch"])
        counter = os.open(counter_file(settings), os.O_RDWR | os.O_CREAT)
        os.write(counter, BETWEEN_CASES.to_bytes(8, sys.byteorder, signed=True))
        self._counter = mmap.mmap(counter, 8)
        return counter

    def resume(self, offer: "Offer", limits: Limits, settings: Settings, reaper: Reaper) -> None:
        """Offer a side to this worker, which has been waiting since an earlier run. It ends if it cannot take it."""
        os.close(self._make_scratch(settings))
        self.stdout, self.stderr = (Capture(each.fd, limits.max_capture) for each in (self.stdout, self.stderr))
        self._reaper = reaper
        reaper.watch(self.pid)
        self.send(offer)

    def _start_apart(
        self, launch: Launch, limits: Limits, settings: Settings, shipped: bytes, descriptors: tuple[int, ...]
    ) -> Start:
        """Have the side's host fork the worker, or else start an interpreter. Returns its first message."""
        hash_seed = limits.seed if launch.hash_seed is None else launch.hash_seed
        env = {**os.environ, "PYTHONHASHSEED": str(hash_seed % 2**32), **launch.env}
        path, cwd, mark = import_path(launch, limits), launch.cwd or limits.root, self._reaper.mark
        key = key_of(launch, settings, path, env, cwd)
        start = Start(path=path, variables={mark: "1"}, preparation=None, settings=shipped)
        if key:
            start["preparation"] = Preparation(
                context=settings["context"],
                target=settings["target"],
                before=settings["before"],
                files=settings["files"],
                max_depth=settings["max_depth"],
            )
            if hosted := hosts.fork(key, descriptors, limits.start_timeout):
                self._hosted, self.pid = hosted, hosted.pid
                start["variables"][CURRENT_TEST] = env.get(CURRENT_TEST)
                return start
        channel, counter, out, err = descriptors
        passed = [channel, counter]
        with ExitStack() as stack:
            if invitation := key and hosts.invite(key):
                # The run's reaper would end the host too, if the interpreter started with the run's mark.
                control, mark = invitation
                passed.append(stack.enter_context(control).fileno())
                start["variables"][mark] = None
            self._popen = subprocess.Popen(
                [launch.python or sys.executable, boot.__file__, *map(str, passed)],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                pass_fds=passed,
                env={**env, mark: "1"},
                cwd=cwd,
                start_new_session=True,
            )
        self.pid = self._popen.pid
        return start

    @property
    def position(self) -> int:
        """Which case of its batch the worker is in."""
        return int.from_bytes(self._counter[:8], sys.byteorder, signed=True)

    def send(self, message: "Start | Batch | Offer | None") -> None:
        # A worker that has died is noticed when its channel is next read, and one that hangs by the time limit.
        with suppress(OSError):
            for piece in frame(message):
                self.channel.sendall(piece)

    def receive(self) -> list[Report] | None:
        """The whole messages that one read completes, or None once the channel has closed."""
        return self._inbox.read_from(self.channel.fileno())

    def ended(self) -> bool:
        """Whether it has exited. A child of the side may hold the channel open long after."""
        if self._status is None:
            self._status = self._exit_status(wait=False)
        return self._status is not None

    def _exit_status(self, *, wait: bool) -> int | None:
        if self._hosted:
            return self._hosted.status(wait=wait)
        pid, status = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
        return os.waitstatus_to_exitcode(status) if pid else None

    def memory(self, *, with_children: bool) -> int:
        """Resident bytes, less what a forked worker shares with its parent."""
        import psutil

        try:
            own = psutil.Process(self.pid)
            total = sum(each.memory_info().rss for each in [own, *(own.children(True) if with_children else ())])
        except psutil.Error:
            return 0
        if self._baseline is None:
            self._baseline = psutil.Process().memory_info().rss
        return total - self._baseline

    def abandon(self) -> None:
        """Have a stuck worker write where it is to stderr and die, and end the children that left its group."""
        import psutil

        children = []
        with suppress(psutil.Error):
            children = psutil.Process(self.pid).children(recursive=True)
        with suppress(OSError):
            os.kill(self.pid, LAST_WORDS)
        self.kill(grace=0.1)
        for child in children:
            with suppress(psutil.Error):
                child.kill()

    def kill(self, *, grace: float = 0.0) -> str:
        """End it and all that it started, and say how it ended."""
        deadline = time.monotonic() + grace
        while not self.ended() and time.monotonic() < deadline:
            time.sleep(0.0005)
        with suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        if self._status is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)  # it may not lead its group yet
            self._status = self._exit_status(wait=True)
        assert self._status is not None
        if self._popen:
            self._popen.returncode = self._status
        if self._status >= 0:
            return f"exited with status {self._status}"
        known = -self._status in set(signal.Signals)
        return f"killed by {signal.Signals(-self._status).name if known else f'signal {-self._status}'}"

    def dismiss(self) -> None:
        """Have it tear down its side, and then exit or wait for another."""
        if self.keeper:
            self.send(None)
        else:
            with suppress(OSError):
                self.channel.shutdown(socket.SHUT_WR)

    def leave_run(self) -> None:
        """It has ended or is waiting, so the run's reaper need not end it."""
        self._reaper.forget(self.pid)
        self._counter.close()

    def close(self) -> None:
        parent_fds.difference_update(self._fds)
        self.channel.close()
        self._counter.close()
        os.close(self.stdout.fd)
        os.close(self.stderr.fd)


def import_path(launch: Launch, limits: Limits) -> list[str]:
    """The folders that go at the front of a worker's `sys.path`."""
    if launch.path is not None:
        return list(launch.path)
    inherited = [] if launch.python else [os.path.abspath(entry) for entry in sys.path]
    root = launch.root or limits.root
    return [*(str(root / entry) for entry in launch.own_path), str(root), *inherited, *source_folders(root)]


def _shipped(settings: Settings, launch: Launch) -> bytes:
    """The settings for a fresh interpreter. A function of the caller's own goes by value, since it may be a lambda."""
    hooks = [part for hook, args in (*launch.before, *launch.wrap) for part in (hook, *args)]
    given = (*launch.normalize, launch.labels, *launch.args, *hooks)
    functions = [item for item in given if callable(item) or isinstance(item, Adapter)]
    modules = {sys.modules.get(getattr(function, "__module__", "")) for function in functions}
    own = [m for m in modules if m and not is_library(m) and m.__name__.split(".")[0] not in ("builtins", "oracle")]
    try:
        if not own:
            return pickle.dumps(settings, 5)
        import cloudpickle

        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(settings, 5)  # type: ignore[no-any-return]
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)
    except Exception as error:
        hint = "name the function as 'module:name'"
        raise OracleError(f"cannot send the options to {launch.name}: {error}", hint=hint) from None


def _become_worker(
    launch: Launch, env: dict[str, str], fds: tuple[int, ...], settings: Settings, keeper: "Keeper | None"
) -> NoReturn:
    try:
        channel, counter, out, err = fds
        os.setsid()
        gc.freeze()  # the parent's garbage is not ours to finalize
        for fd, target in ((os.open(os.devnull, os.O_RDONLY), 0), (out, 1), (err, 2)):
            os.dup2(fd, target)
        for fd in parent_fds:
            os.close(fd)
        parent_fds.clear()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.environ.update(env)
        if launch.cwd:
            os.chdir(launch.cwd)
        serve(channel, counter, settings, take=keeper.take if keeper else None)
    finally:
        os._exit(70)
