"""A store for answers that are slow to get and depend on nothing but their input. Any adapter can opt in."""

from __future__ import annotations

import hashlib
import marshal
import os
import sqlite3
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import oracle
from oracle.adapter import context

_Input = TypeVar("_Input", bound="bytes | str")
_FILE = "answers-v1.sqlite"
_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
_ABSENT = object()


def cache_dir() -> Path:
    """The folder for whatever can be made again: ORACLE_CACHE_DIR, or the user's cache folder. It may not exist yet."""
    if chosen := os.environ.get("ORACLE_CACHE_DIR"):
        return Path(context.root, Path(chosen).expanduser()).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("oracle-difftest")


class Cache:
    """Answers by input, kept between runs in one bounded file that several runs may use at once.

    `scope` is everything besides the input that decides an answer: the tool's name, its version, its options.
    Trouble with the file only ever makes a run slower.
    """

    def __init__(self, *scope: str, max_bytes: int = 512 << 20) -> None:
        # marshal's format belongs to one Python version.
        self._scope = hashlib.sha256(ascii((oracle.__version__, sys.version_info[:2], scope)).encode()).digest()
        self._max_bytes = max_bytes

    def answers(self, inputs: Sequence[_Input], compute: Callable[[list[_Input]], Iterable[Any]]) -> Iterator[Any]:
        """Yield one answer per input, in order. `compute` gets the inputs that have none stored, if there are any.

        Only plain data is stored: None, numbers, text, bytes, and tuples, lists, sets and dicts of those. Anything
        else that `compute` gives, such as an exception, is passed on and asked for again next time.
        """
        if not context.cache:
            yield from compute(list(inputs))
            return
        keys = [self._key(input) for input in inputs]
        stored = self._load(keys)
        missing = [input for input, key in zip(inputs, keys, strict=True) if key not in stored]
        computed = iter(compute(missing) if missing else ())
        awaited = len(missing)
        fresh: dict[bytes, bytes] = {}
        for key in keys:
            if key in stored:
                yield marshal.loads(stored[key])
                continue
            answer: Any = next(computed, _ABSENT)
            if answer is _ABSENT:
                raise ValueError(f"got {len(missing) - awaited} answers for {len(missing)} inputs")
            with suppress(RecursionError, ValueError):
                if _is_plain(answer):
                    fresh[key] = marshal.dumps(answer)
            awaited -= 1
            if not awaited and fresh:
                # Before the last yield, since a caller that has all its answers need not resume us.
                self._store(fresh)
            yield answer

    def get(self, inputs: Sequence[_Input]) -> dict[_Input, Any]:
        """The stored answers of those inputs that have one."""
        keys = {self._key(input): input for input in inputs}
        stored = self._load(list(keys)) if keys and context.cache else {}
        return {keys[key]: marshal.loads(answer) for key, answer in stored.items()}

    def put(self, answers: Mapping[_Input, str]) -> None:
        """Store a text for each input."""
        if context.cache:
            self._store({self._key(input): marshal.dumps(answer) for input, answer in answers.items()})

    def _key(self, input: bytes | str) -> bytes:
        digest = hashlib.sha256(self._scope + (b"s" if isinstance(input, str) else b"b"))
        digest.update(input.encode(errors="surrogatepass") if isinstance(input, str) else input)
        return digest.digest()

    def _load(self, keys: list[bytes]) -> dict[bytes, bytes]:
        found = {}
        with _harmless(), closing(_connect()) as database:
            database.execute("BEGIN")
            for key in keys:
                row = database.execute("SELECT value, checksum FROM answers WHERE key = ?", (key,)).fetchone()
                # SQLite does not notice damage inside a value.
                if row and isinstance(row[0], bytes) and row[1] == zlib.crc32(row[0], zlib.crc32(key)):
                    found[key] = row[0]
        return found

    def _store(self, fresh: dict[bytes, bytes]) -> None:
        rows = [(key, value, zlib.crc32(value, zlib.crc32(key))) for key, value in fresh.items()]
        with _harmless(), closing(_connect()) as database, database:
            database.executemany("REPLACE INTO answers VALUES (?, ?, ?)", rows)
            while database.execute(_BYTES_IN_USE).fetchone()[0] > self._max_bytes:
                if not database.execute(_DROP_OLDEST_QUARTER).rowcount:
                    break


_BYTES_IN_USE = """
    SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DROP_OLDEST_QUARTER = """
    DELETE FROM answers WHERE rowid <= (SELECT min(rowid) + (max(rowid) - min(rowid)) / 4 FROM answers)
"""


def _connect() -> sqlite3.Connection:
    cache_dir().mkdir(parents=True, exist_ok=True)
    # Waiting counts against a case's time limit, so a busy file is soon given up on.
    database = sqlite3.connect(cache_dir() / _FILE, timeout=min(2.0, context.timeout / 8))
    try:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, value BLOB, checksum INTEGER)")
    except sqlite3.Error:
        database.close()
        raise
    return database


@contextmanager
def _harmless() -> Iterator[None]:
    """Go on without the cache where it is busy, full or read-only, and set a damaged file aside."""
    try:
        yield
    except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            with suppress(OSError):
                (cache_dir() / _FILE).replace(cache_dir() / f"{_FILE}.damaged")


def _is_plain(value: Any) -> bool:
    """Whether marshal gives `value` back as it was. It would turn a bytearray or an array into bytes."""
    kind = type(value)
    if kind is dict:
        return all(map(_is_plain, value.items()))
    if kind in (tuple, list, set, frozenset):
        return _SCALARS.issuperset(map(type, value)) or all(map(_is_plain, value))
    return kind in _SCALARS
