"""The process that holds the Dask client, and for `--dask local` the cluster. It only carries bytes to and fro."""

import asyncio
import os
import pickle
import socket
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

import dask.config
from distributed import Client, KilledWorker, Scheduler, Worker

from oracle import __version__
from oracle.errors import OracleError
from oracle.features.cluster import versions
from oracle.features.cluster.messages import Abandon, Ask, Connect, Drop, Failed, News, Refusal, Replies, Slots
from oracle.worker.serve import HEADER, framed

_CONNECT_SECONDS = 15.0
_WATCH_SECONDS = 0.5
_FAREWELL_SECONDS = 3.0


def _entry() -> tuple[Callable[[str, bytes], bytes | Refusal], Callable[[str, bytes], Awaitable[bytes | Refusal]]]:
    """What a Dask worker is asked to call. Nested functions travel by value, so these work where oracle is absent."""

    def oracle_task(version: str, request: bytes) -> bytes | Refusal:
        from distributed import get_worker

        where, hint = "a Dask worker", f"install oracle-difftest=={version} on every worker"
        with suppress(ValueError):
            where = f"the Dask worker {get_worker().address}"
        try:
            from oracle import __version__ as theirs
        except ImportError:
            return f"oracle is not installed on {where}", hint
        if theirs != version:
            return f"{where} has oracle {theirs}, and this is {version}", hint
        from oracle.features.cluster.remote import serve

        return serve(request, where)

    async def oracle_call(version: str, request: bytes) -> bytes | Refusal:
        return await asyncio.to_thread(oracle_task, version, request)  # a worker that blocks is taken for dead

    return oracle_task, oracle_call


class Bridge:
    """Gives the parent's requests to Dask, and tells the parent what comes of them."""

    def __init__(self, writer: asyncio.StreamWriter, asked: Connect) -> None:
        self._writer, self._address = writer, asked.address
        self._threads, self._patience, self._scratch = asked.threads, asked.patience, asked.scratch
        self._task, self._call = _entry()
        self._client: Any = None
        self._workers: list[str] = []
        self._vetted = asyncio.Event()
        self._running: set[asyncio.Task[None]] = set()
        self._requests: dict[int, asyncio.Task[None]] = {}

    def take(self, message: Ask | Drop) -> None:
        number = message.number
        if isinstance(message, Ask):
            self._requests[number] = task = self.spawn(self._answer(message), number)
            task.add_done_callback(lambda _: self._requests.pop(number))
        elif number in self._requests:
            self._requests[number].cancel()  # Dask forgets a task once nothing refers to its future

    def spawn(self, work: Coroutine[object, object, None], number: int | None = None) -> asyncio.Task[None]:
        async def guarded() -> None:
            try:
                await work
            except OracleError as error:
                self._tell(Failed(number, error.message, error.hint))
            except KilledWorker:
                message = f"one batch was under way on several workers of {self._address} when they died"
                self._tell(Failed(number, message, "see the workers' logs; a side may use up a machine's memory"))
            except (Exception, asyncio.CancelledError) as error:
                message = f"lost the Dask cluster {self._address}: {type(error).__name__}: {error}"
                hint = "see the scheduler's log, and check that it has this version of Dask"
                self._tell(Failed(number, message, hint))

        task = asyncio.create_task(guarded())
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def watch(self) -> None:
        """Connect, and then keep the parent told how large the cluster is."""
        self._client = await self._connect()
        content = time.monotonic()
        while True:
            if self._client.status != "running":
                raise ConnectionError("the scheduler has gone")
            threads = await self._client.nthreads()
            if not self._vetted.is_set() or threads.keys() - self._workers:
                versions.check(await self._client.get_versions())
            self._workers = list(threads)
            self._tell(Slots(sum(threads.values())))
            self._vetted.set()
            if threads or not self._requests:
                content = time.monotonic()
            elif time.monotonic() - content > self._patience:
                message = f"the Dask cluster {self._address} has had no worker for {self._patience:g} s"
                raise OracleError(message, hint=f"start one with `dask worker {self._address}`; see --start-timeout")
            await asyncio.sleep(_WATCH_SECONDS)

    async def _connect(self) -> Any:
        target = await self._local_cluster() if self._address == "local" else self._address
        try:
            return await Client(target, asynchronous=True, timeout=min(self._patience, _CONNECT_SECONDS))  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            hint = "give `local`, or the address that `dask scheduler` printed, such as tcp://HOST:8786"
            raise OracleError(f"cannot reach a Dask scheduler at {self._address}: {error}", hint=hint) from None

    async def _local_cluster(self) -> str:
        """Dask runs whatever reaches its port, whichever user sent it. So this cluster has none."""
        routes = {f"distributed.{server}.http.routes": [] for server in ("scheduler", "worker")}  # type: ignore[var-annotated]
        # The user's own Dask configuration is meant for other clusters.
        lasting = {"distributed.scheduler.idle-timeout": None, "distributed.worker.lifetime.duration": None}
        dask.config.set({"temporary-directory": str(self._scratch), **routes, **lasting})
        # Even with its dashboard off, each opens an HTTP port, by default on every interface.
        unseen: Any = {"protocol": "inproc://", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
        scheduler = await Scheduler(**unseen)
        scheduler.http_server.stop()
        # Each thread tends processes of its own, so more Dask processes would isolate nothing and start slowly.
        worker = await Worker(scheduler.address, nthreads=self._threads, memory_limit=0, **unseen)
        worker.http_server.stop()
        self._own = scheduler, worker
        return str(scheduler.address)

    async def _answer(self, ask: Ask) -> None:
        # A cluster that adapts starts a worker only when it has a task, so there is no waiting for one first.
        await self._vetted.wait()
        if ask.where == "all":
            replies = await self._everywhere(ask.request)
        else:
            # Dask runs a task again elsewhere when its worker is lost, and gives one result.
            places = [[worker] for worker in self._workers] if ask.where == "each" and self._workers else [None]
            futures = [
                self._client.submit(
                    self._task, __version__, ask.request, pure=False, workers=place, allow_other_workers=bool(place)
                )
                for place in places
            ]
            replies = await self._client.gather(futures)
        for reply in replies:
            if isinstance(reply, tuple):
                raise OracleError(reply[0], hint=reply[1])
        self._tell(Replies(ask.number, replies))

    async def _everywhere(self, request: bytes) -> list[Any]:
        replies = await self._client.run(self._call, __version__, request, on_error="ignore")
        return list(replies.values())

    async def farewell(self) -> None:
        """End what the run left on the workers, if it was cut short."""
        if self._vetted.is_set():
            await self._everywhere(pickle.dumps(Abandon(self._scratch)))

    def _tell(self, message: News) -> None:
        if not self._writer.is_closing():
            self._writer.write(framed(message))


async def _serve(channel: int) -> None:
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=channel), limit=1 << 22)

    async def receive() -> Any:
        return pickle.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(HEADER), "little")))

    bridge = Bridge(writer, await receive())
    bridge.spawn(bridge.watch())
    with suppress(asyncio.IncompleteReadError, OSError):
        while True:
            bridge.take(await receive())
    try:
        await asyncio.wait_for(bridge.farewell(), _FAREWELL_SECONDS)
    finally:
        os._exit(0)  # the scheduler drops the tasks of a client that has gone, and an orderly close takes seconds


def main(channel: int) -> None:
    asyncio.run(_serve(channel))
