"""Code that works in a plain test works as a side. Each test's threads are its own, or in a process of its own."""

import asyncio
import functools
import logging
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import ModuleType
from unittest import mock

import pytest

from oracle import OracleError, assert_agree, compare
from tests.support import pytest_result

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]


@pytest.fixture
def pool():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        yield pool


@pytest.fixture
def hidden(pool, monkeypatch):
    """A thread that a side finds only inside a library, as it does a native one."""
    monkeypatch.setattr(sys, "hidden_pool", pool, raising=False)


def by_a_hidden_thread(n):
    return sys.hidden_pool.submit(abs, n).result()


def unisolated(result):
    return [note for note in result.report["comparisons"][0]["notes"] if "without crash isolation" in note]


def titles(result):
    return " ".join(finding.title for finding in result.findings)


def test_only_the_side_that_uses_a_thread_gives_up_isolation(pool):
    result = assert_agree(lambda n: pool.submit(abs, n).result(), abs, inputs=range(-300, 300))
    assert len(unisolated(result)) == 1


def test_a_side_that_waits_for_a_thread_of_a_library_costs_no_time_limit(hidden):
    started = time.monotonic()
    assert unisolated(assert_agree(by_a_hidden_thread, abs, inputs=[1, -2], timeout=60))
    assert time.monotonic() - started < 30 or sys.platform != "linux"


def test_a_difference_is_found_and_shrunk_without_isolation(hidden):
    result = compare(by_a_hidden_thread, lambda n: n, inputs=[1, -200])
    assert len(result.findings) == 1
    assert "flaky" not in titles(result)


def test_a_crash_stays_isolated_while_other_threads_run(pool):
    def slow_then_dead(n):
        time.sleep(0.4)
        os.kill(os.getpid(), signal.SIGKILL)

    result = compare(slow_then_dead, abs, inputs=[1], no_shrink=True)
    assert "SIGKILL" in str(result)
    assert not unisolated(result)


@pytest.mark.parametrize("hang", [lambda: threading.Event().wait(), lambda: [*iter(lambda: time.sleep(0.01), 1)]])
def test_a_hang_without_isolation_is_red_even_if_the_side_swallows_the_interruption(pool, hang):
    def hangs(n):
        try:
            pool.submit(int).result()
            hang()
        except BaseException:
            return n

    assert "no answer after" in str(compare(hangs, abs, inputs=[1], timeout=0.2, no_shrink=True))


def test_an_exit_without_isolation_is_red(pool):
    result = compare(lambda n: os._exit(pool.submit(int).result()), abs, inputs=[1])
    assert "exited with status 0" in str(result)


def test_an_exit_in_native_code_without_isolation_fails_the_test_run(pytester):
    pytester.makepyfile("""
        import ctypes, oracle
        from concurrent.futures import ThreadPoolExecutor
        def test_it():
            pool = ThreadPoolExecutor(1)
            pool.submit(int).result()
            oracle.assert_agree(lambda n: ctypes.CDLL(None).exit(pool.submit(int).result()), abs, inputs=[1])
    """)
    result = pytest_result()
    assert (result.ret, "called exit() in native code" in result.stderr.str()) == (1, True)


def test_a_flood_stays_isolated_while_other_threads_run(pool):
    def floods(n):
        while True:
            os.write(2, b"x" * 10_000_000)

    result = compare(floods, abs, inputs=[1], timeout=0.3, no_shrink=True)
    assert (titles(result), unisolated(result)) == ("times out", [])


@pytest.fixture
def library(folder):
    """An installed library that remembers answers in two ways."""
    module = sys.modules["memo"] = ModuleType("memo")
    module.__file__, module.answers = str(folder / "site-packages" / "memo.py"), {}
    module.slot = functools.cache(lambda n: [])
    yield module
    del sys.modules["memo"]


def test_sides_without_isolation_cannot_agree_through_a_librarys_dict(pool, library):
    def cached(function):
        return lambda n: library.answers.setdefault(n, pool.submit(function, n).result())

    with pytest.raises(OracleError, match="adds to answers in memo"):
        compare(cached(abs), cached(int), inputs=[1, -2])


def test_sides_without_isolation_do_not_share_a_librarys_cached_function(pool, library):
    def cached(function):
        return lambda n: library.slot(n).append(pool.submit(function, n).result()) or library.slot(n)[0]

    assert not compare(cached(abs), cached(int), inputs=[1, -2])


def test_sides_without_isolation_do_not_share_a_cache(pool):
    cache = {}

    def cached(function):
        return lambda n: cache.setdefault(n, pool.submit(function, n).result())

    assert not compare(cached(abs), cached(int), inputs=[1, -2])
    assert cache == {}


def test_an_async_side_without_isolation_runs_in_an_async_test(pool):
    async def side(n):
        return await asyncio.wrap_future(pool.submit(abs, n))

    async def test():
        return assert_agree(side, abs, inputs=[1, -2])

    assert asyncio.run(test())


@pytest.mark.parametrize("fixture", ["capsys", "capfd"])
def test_a_side_can_read_what_it_printed(request, fixture):
    capture = request.getfixturevalue(fixture)
    assert not compare(
        lambda n: print(n) or capture.readouterr().out, lambda n: print(-n) or capture.readouterr().out, inputs=[1]
    )


def test_the_test_sees_what_a_side_printed_logged_and_called(capsys, caplog):
    service = mock.Mock()

    def side(n):
        print("printed", n)
        logging.getLogger("side").warning("logged %s", n)
        service.connect().send(n, urgent=True)
        return n

    assert_agree(side, abs, inputs=[1])
    assert (capsys.readouterr().out, caplog.messages) == ("printed 1\n", ["logged 1"])
    service.connect.return_value.send.assert_called_once_with(1, urgent=True)


@pytest.mark.parametrize("autospec", [None, True])
def test_the_test_sees_calls_of_a_mock_in_a_library(autospec):
    with mock.patch("os.path.expanduser", autospec=autospec, return_value="/nowhere") as expanduser:
        assert_agree(lambda name: os.path.expanduser(name), lambda _: "/nowhere", inputs=["~ann"])
    expanduser.assert_any_call("~ann")


def test_the_test_sees_what_a_side_warned_of():
    with pytest.warns(DeprecationWarning, match="too old"):
        assert_agree(lambda n: warnings.warn("too old", DeprecationWarning, stacklevel=1) or n, abs, inputs=[1])


def test_a_side_can_write_in_a_transaction_that_the_test_has_begun(tmp_path):
    with closing(sqlite3.connect(tmp_path / "test.db", timeout=0)) as database:
        database.executescript("create table t (k primary key, n); begin; insert into t values (0, 0)")

        def stored(n):
            with database:
                database.execute("update t set n = ?", [n])
            return database.execute("select n from t").fetchone()[0]

        assert_agree(stored, abs, inputs=range(9))


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_sides_without_isolation_do_not_read_each_others_rows(tmp_path, journal):
    with closing(sqlite3.connect(tmp_path / "test.db", isolation_level=None)) as database:
        database.executescript(f"pragma journal_mode = {journal}; create table t (k primary key, n)")

        def remembered(function):
            def side(n):
                database.execute("insert or ignore into t values (?, ?)", [n, function(n)])
                return database.execute("select n from t where k = ?", [n]).fetchone()

            return side

        assert compare(remembered(abs), remembered(int), inputs=[1, 2])
        assert not compare(remembered(abs), remembered(int), inputs=[1, -2])


@pytest.mark.parametrize("ignore", [[], ["files"]])
def test_sides_take_turns_with_a_temporary_file(tmp_path, ignore):
    def through_a_file(function):
        def side(n):
            (tmp_path / "n").write_text(str(function(n)))
            time.sleep(0.05)
            return (tmp_path / "n").read_text()

        return side

    result = compare(through_a_file(abs), through_a_file(int), inputs=[-1, -2, -3], no_shrink=True, ignore=ignore)
    assert result.report["comparisons"][0]["counts"]["disagreed"] == 3


def test_each_side_has_its_own_copy_of_a_database_in_memory():
    database = sqlite3.connect(":memory:")
    database.execute("create table t (n)")

    def count(n):
        database.execute("insert into t values (?)", [n])
        return database.execute("select count(*) from t").fetchone()

    assert_agree(count, lambda n: count(n), inputs=range(9))
    database.close()


@pytest.mark.parametrize("how", ["monkeypatch", "mock"])
def test_a_patch_reaches_a_side_that_is_given_as_a_string(folder, monkeypatch, how):
    (folder / "days.py").write_text("import calendar\ndef leap(n): return calendar.isleap(n)\ndef yes(n): return True")
    assert not compare("days:leap", "days:yes", inputs=[2001])
    if how == "monkeypatch":
        monkeypatch.setattr("calendar.isleap", bool)
    with mock.patch("calendar.isleap" if how == "mock" else "calendar.weekday", bool):
        assert_agree("days:leap", "days:yes", inputs=[2001])
    assert "days" not in sys.modules


@pytest.mark.parametrize("flags", [(), ("--cov-branch", "-n", "1")], ids=["lines", "branches under xdist"])
def test_pytest_cov_sees_the_lines_that_run_in_workers(pytester, flags):
    pytest.importorskip("pytest_cov")
    pytester.makepyfile(
        **{
            "lib/__init__": "",
            "lib/code": "def forked(n):\n    return n\ndef fresh(n):\n    return +n\ndef never(n):\n    return -n",
            "test_it": """
                from lib.code import forked
                from oracle import OracleError, assert_agree
                def test_it(monkeypatch, tmp_path):
                    monkeypatch.chdir(tmp_path)
                    assert_agree(forked, "lib.code:fresh", inputs=[1])
            """,
        }
    )
    result = pytest_result("--cov=lib", "--cov-report=term-missing", *flags)
    result.assert_outcomes(passed=1, warnings=0)
    result.stdout.re_match_lines([r"lib/code.py .* 83% +6$"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux names a process's threads")
def test_a_side_that_uses_polars_does_not_wait_for_threads_that_its_worker_lacks(tmp_path):
    script = """
import oracle, polars as pl
def total(n): return pl.DataFrame({"n": range(n * 1000)}).lazy().group_by(pl.col("n") % 2).len().collect()["len"].sum()
total(9)
print(oracle.assert_agree(total, lambda n: n * 1000, inputs=[1, 2], timeout=600))
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert "because it uses polars" in " ".join(run.stdout.split()), run.stderr
