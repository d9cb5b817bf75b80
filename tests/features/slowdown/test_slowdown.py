import functools
import subprocess
import sys

import pytest

from oracle import Adapter, OracleError, compare
from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration


def work(n, size=200):
    return sum(range(size)) * 0 + n


def twin(n, size=200):
    return sum(range(size)) * 0 + n


def slow(n):
    return work(n, 2000)


def entry(subject, reference=work, inputs=range(40), limit=3, **options):
    """The planted slowdowns are tenfold and the limit is wide, so that no test here rests on a fine timing."""
    result = compare(subject, reference, inputs=inputs, max_slowdown=limit, **options)
    return result.report["comparisons"][0]


def found(*args, **options):
    return [(each["title"].rpartition("reference ")[2], each["cases"]) for each in entry(*args, **options)["findings"]]


def test_equal_sides_raise_no_alarm():
    assert entry(twin)["status"] == "agree"


def test_a_faster_subject_raises_no_alarm():
    assert entry(work, slow)["status"] == "agree"


def test_a_subject_that_is_slow_on_every_input_is_one_finding():
    assert found(slow) == [("overall", [])]


def test_one_slow_input_among_thousands_is_named():
    assert found(lambda n: slow(n) if n == 2345 else work(n), inputs=range(3000)) == [("on some inputs", ["2345"])]


def test_a_single_case_is_enough():
    assert found(slow, inputs=[1]) == [("overall", [])]


def test_start_up_and_a_slow_first_call_do_not_count():
    class SlowToStart(Adapter):
        warm = False

        def setup(self):
            work(0, 1_000_000)

        def run(self, n):
            self.warm = self.warm or work(True, 1_000_000)
            return work(n)

    assert [entry(SlowToStart, inputs=inputs)["status"] for inputs in ([1], range(40))] == ["agree", "agree"]


def test_the_time_to_copy_a_large_input_and_output_hides_nothing():
    inputs = [list(range(n, 5000)) for n in range(3)]
    assert found(lambda items: slow(1) and items, lambda items: work(1) and items, inputs) == [("overall", [])]


def test_a_side_that_remembers_its_answers_is_timed_on_first_calls():
    subject, reference = (functools.cache(functools.partial(work, size=size)) for size in (20_000, 2_000))
    assert found(subject, reference) == [("overall", [])]


def test_a_cache_in_the_reference_alone_raises_no_alarm():
    start_up = functools.cache(lambda: work(0, 1_000_000))
    inputs = [*range(30), *range(30)]
    assert entry(lambda n: start_up() + slow(n), functools.cache(lambda n: slow(n)), inputs)["status"] == "agree"


def test_work_that_a_generator_puts_off_counts():
    assert found(lambda n: (slow(n) for _ in "a"), lambda n: (work(n) for _ in "a")) == [("overall", [])]


def test_work_that_a_coroutine_puts_off_counts():
    async def later(function, n):
        return function(n)

    assert found(functools.partial(later, slow), functools.partial(later, work)) == [("overall", [])]


def test_unpacked_arguments_are_timed():
    inputs = [(n, 200) for n in range(20)]
    assert found(lambda n, size: work(n, 10 * size), inputs=inputs, unpack=True) == [("overall", [])]


def test_a_side_that_batches_is_timed_overall():
    class Batched(Adapter):
        def run_batch(self, inputs):
            return list(map(slow, inputs))

    assert found(Batched) == [("overall", [])]


def test_cases_that_must_not_run_twice_make_the_run_hollow():
    class Once(Adapter):
        repeatable = False

        def run(self, n):
            return n

    assert [reason["check"] for reason in entry(Once)["hollow"]] == ["slowdown"]


def test_a_vote_has_no_reference_to_time():
    with pytest.raises(OracleError, match="does not go with --vote"):
        entry([twin, slow], vote=True)


def test_the_report_shows_both_times_and_a_slowdown_can_be_accepted(tmp_path):
    write(
        tmp_path, s_py="f = lambda n: sum(range(2000)) * 0 + n\ng = lambda n: sum(range(200)) * 0 + n", n_json="[1,2]"
    )
    command = ("compare", "s.py:f", "s.py:g", "--cases", "n.json", "--max-slowdown", "3")
    first, report = oracle(*command, cwd=tmp_path), last_report(tmp_path)
    [times] = report["timing"]["comparisons"].values()
    assert first.returncode == 1
    assert "per case: subject " in first.stdout
    assert times["subject_seconds"] > times["reference_seconds"] > 0
    oracle("accept", report["comparisons"][0]["findings"][0]["id"], "--reason", "checks more", cwd=tmp_path)
    assert oracle(*command, cwd=tmp_path).returncode == 0


@pytest.fixture
def busy_core():
    spin = "import time\nend = time.monotonic() + 120\nwhile time.monotonic() < end: pass"
    with subprocess.Popen([sys.executable, "-c", spin]) as process:
        yield
        process.kill()


@pytest.mark.soak
@pytest.mark.usefixtures("busy_core")
@pytest.mark.parametrize("size", [30, 30_000])
def test_beside_a_busy_core_twice_the_work_is_caught_and_equal_work_never_is(size):
    def once(n):
        return sum(range(size)) + n

    def again(n):
        return sum(range(size)) + n

    def twice(n):
        return once(0) * 0 + once(n)

    assert [entry(again, once, range(100), 1.5)["status"] for _ in range(20)] == ["agree"] * 20
    assert [entry(twice, once, range(100), 1.5)["status"] for _ in range(5)] == ["disagree"] * 5


def test_an_accepted_slowdown_fails_again_once_it_has_grown(tmp_path):
    sides = "import time\nf = lambda n: time.sleep({}) or n\ng = lambda n: sum(range(2000)) * 0 + n"
    write(tmp_path, s_py=sides.format(0.0005), n_json="[1,2]")
    command = ("compare", "s.py:f", "s.py:g", "--cases", "n.json", "--max-slowdown", "2")
    oracle(*command, cwd=tmp_path)
    assert oracle("accept", "--all", "--reason", "checks more", cwd=tmp_path).returncode == 0
    write(tmp_path, s_py=sides.format(0.02))
    grown = oracle(*command, cwd=tmp_path)
    assert grown.returncode == 1
    assert "and has grown to" in grown.stdout
