import json
import os

import pytest

from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration

FEE = """\
def fee(weight):
    if weight <= 0:
        raise ValueError("no weight")
    extra = weight * 2 if weight > 20 else 0
    return 5 + extra
"""
REFERENCE = """\
def fee(weight):
    if weight < 1:
        raise ValueError
    return 5 if weight < 21 else 5 + 2 * weight

def same(value):
    return value
"""
FEES, SAME = ("impl:fee", "ref:fee"), ("impl:f", "ref:same")


@pytest.fixture
def mutate(tmp_path):
    def run(source, inputs, *args):
        write(tmp_path, impl_py=source, ref_py=REFERENCE, cases_jsonl="\n".join(map(json.dumps, inputs)))
        done = oracle("mutate", *args, "--cases", "cases.jsonl", cwd=tmp_path)
        assert "bug in oracle" not in done.stderr, done.stderr
        done.entry = last_report(tmp_path)["comparisons"][0]
        done.score = done.entry.get("mutation")
        done.survivors = {
            each["diff"].splitlines()[-1][1:].strip(): each for each in (done.score or {}).get("survivors", ())
        }
        return done

    return run


def test_weak_inputs_leave_survivors_and_tell_unreached_from_unnoticed(mutate):
    done = mutate(FEE, [3], *FEES, "--source", "impl.py")
    assert done.returncode == 0
    assert done.survivors["if weight < 0:"]["reached"]
    assert not done.survivors["extra = weight * 3 if weight > 20 else 0"]["reached"]
    assert "return 6 + extra" not in done.survivors
    assert "  -    if weight <= 0:\n  +    if weight < 0:" in done.stdout


def test_strong_inputs_leave_none_and_the_file_is_untouched(mutate, tmp_path):
    done = mutate(FEE, [0, 1, 20, 21], *FEES, "--min-score", 100)
    assert (done.returncode, done.score) == (0, {"total": 13, "caught": 13, "survivors": []})
    assert (tmp_path / "impl.py").read_text() == FEE
    assert oracle("compare", *FEES, "--cases", "cases.jsonl", cwd=tmp_path).returncode == 0  # nor its cached bytecode


def test_a_low_score_fails_the_gate(mutate):
    done = mutate(FEE, [3], *FEES, "--min-score", 90)
    assert (done.returncode, done.entry["hollow"][0]["check"]) == (3, "min-score")


def test_the_comparisons_rules_apply(mutate):
    done = mutate("def f(x):\n    return x + 0.0\n", [1.5, 20.5, 300.5], *SAME, "--abs-tol", 2)
    assert list(done.survivors) == ["return x - 0.0", "return x + 1.0"]


def test_a_catch_is_found_behind_differences_that_a_rule_excuses(mutate):
    done = mutate("def f(x):\n    return x + 0.0\n", [*(1e6 + n for n in range(40)), 1.0], *SAME, "--rel-tol", 0.01)
    assert list(done.survivors) == ["return x - 0.0"]


def test_a_mutant_that_hangs_exits_or_does_not_load_is_caught(mutate):
    source = "import os\n[0][0]\ndef f(x):\n    while x is None: pass\n    x is x or os._exit(x)\n    return x\n"
    done = mutate(source, [0, 1], *SAME)
    assert (done.score["total"], list(done.survivors)) == (6, ["[1][0]"])


def test_a_bug_in_a_table_that_one_case_builds_meets_every_case(mutate):
    source = "import functools\n@functools.cache\ndef table():\n    return [0, 1]\ndef f(x):\n    return table()[x]\n"
    assert mutate(source, [0, 1], *SAME).survivors == {}


def test_a_mutant_meets_only_the_cases_that_reach_it_and_stops_at_the_first_catch(mutate, tmp_path):
    source = "def f(x):\n    print(x, file=open('ran', 'a'), flush=True)\n    if x > 5:\n        x += 0\n    return x\n"
    mutate(source, [1, 6, 7], *SAME, "--source", "impl.py:4", "--ignore", "files")
    ran = (tmp_path / "ran").read_text().split()
    assert ran.count("7") == ran.count("1") + 1  # only `x -= 0` gets that far
    assert ran.count("6") > ran.count("7")


def test_a_bug_inside_a_function_needs_no_new_import(mutate, tmp_path):
    # An import that writes may be setting something up, so this one leaves its mark in a way that is not seen.
    (tmp_path / "imports").touch()
    counter = "import os\nos.utime('imports', (0, os.path.getmtime('imports') + 1))  # pragma: no mutate\n"
    os.utime(tmp_path / "imports", (0, 0))
    done = mutate(counter + FEE, [0, 1, 20, 21], *FEES, "--source", "impl.py:fee", "-j", 1)
    assert (done.score["caught"], os.path.getmtime(tmp_path / "imports") < 13) == (13, True)


@pytest.mark.parametrize(
    "source",
    [
        "def make():\n    def f(x):\n        return x * 1\n    return f\nf = make()\n",
        "def g():\n    while 1:\n        box[0] = box[0] * 1\n        yield\nbox, steps = [], g()\n"
        "def f(x):\n    box[:] = [x]\n    next(steps)\n    return box[0]\n",
        "def g():\n    def f(x):\n        return x * 1\n    return f\nf = g()\n"
        "f.__code__ = f.__code__.replace(co_name='h')\n",
    ],
    ids=["closure", "generator", "copied code"],
)
def test_a_bug_reaches_code_that_was_handed_out_on_import(mutate, source):
    done = mutate(source, [1, 2], *SAME, "--source", "impl.py:3")
    assert (done.score["total"] > 1, done.survivors) == (True, {})


def test_what_a_mutant_leaves_in_a_folder_made_on_import_catches_no_other(mutate):
    source = (
        "import os, tempfile\nHOME = tempfile.mkdtemp(dir='.')\n"
        "def f(x):\n    unused, spoil = (1, 2, 3, 4, 5, 6), False\n"
        "    if spoil:\n        os.mkdir(HOME + '/spoilt')\n    return x + len(os.listdir(HOME))\n"
    )
    done = mutate(source, [1], *SAME, "--source", "impl.py:4", "-j", 1)
    assert (done.score["total"], done.score["caught"]) == (7, 1)


def test_a_red_comparison_gives_no_score(mutate):
    done = mutate(FEE.replace("5 +", "6 +"), [3], *FEES)
    assert (done.returncode, done.score) == (1, None)
    assert "no mutation score: the comparison has findings" in done.stdout


def test_a_hollow_comparison_gives_no_score(mutate):
    done = mutate(FEE, [0], *FEES)
    assert (done.returncode, done.score) == (3, None)
    assert "no mutation score: the comparison is hollow" in done.stdout


def test_no_mutants_is_hollow(mutate):
    done = mutate("f = lambda x: x\n", [1], *SAME)
    assert (done.returncode, done.score) == (3, None)


def test_source_that_the_subject_does_not_import_gives_no_score(mutate):
    done = mutate(FEE, [3], *FEES, "--source", "ref.py")
    assert (done.returncode, done.score) == (3, None)
    assert "imports none of the source" in done.stdout


def test_a_part_of_the_source_is_named_beside_the_score(mutate, tmp_path):
    write(tmp_path, other_py="x = 1\n")
    done = mutate(f"{FEE}import other\n", [3], *FEES, "--source", "impl.py:fee", "--max-mutants", 4)
    assert "of 4 mutants" in done.stdout
    assert "only part of the source: impl.py:fee; not other.py; a sample of 4 of its 13 mutants" in done.stdout


def test_a_known_finding_catches_nothing(mutate, tmp_path):
    source = "def f(x):\n    if x == 2:\n        return 99\n    return x\n"
    finding = mutate(source, [1, 2], *SAME).entry["findings"][0]
    assert oracle("accept", finding["id"], "--reason", "on purpose", cwd=tmp_path).returncode == 0
    done = mutate(source, [1, 2], *SAME)
    assert {"if x == 3:", "return 100"} <= done.survivors.keys()


def test_a_flaky_answer_catches_nothing(mutate, tmp_path):
    # Every other process answers wrongly, once the comparison and its rehearsals are over.
    write(
        tmp_path, noise_py="import os\nopen('n', 'a').write('.')\nn = os.path.getsize('n')\nNOISE = n > 3 and n % 2\n"
    )
    source = "from noise import NOISE\ndef f(x):\n    unused = 1, 2, 3, 4\n    return x + NOISE\n"
    done = mutate(source, [1, 2], *SAME, "--source", "impl.py:3", "-j", 1)
    assert (done.score["total"], done.score["caught"]) == (4, 0)


def test_skipping_the_cases_that_a_side_depends_on_catches_nothing(mutate):
    source = "seen = []\ndef f(x):\n    seen.append(x)\n    if x > 1:\n        unused = 7\n    return len(seen)\n"
    done = mutate(source, [1, 2, 3], *SAME, "--source", "impl.py:5", "-j", 1)
    assert (done.score["total"], done.score["caught"]) == (1, 0)


def test_a_bug_in_code_that_both_sides_share_is_in_both(mutate):
    source = "def scale(x):\n    return x * 3\ndef f(x):\n    return scale(x)\ndef g(x):\n    return scale(x + 0)\n"
    done = mutate(source, [1, 2], "impl:f", "impl:g")
    assert "return x * 4" in done.survivors
    assert (done.score["total"], done.score["caught"]) == (4, 1)


def test_a_law_is_scored_with_the_bug_on_both_its_sides(mutate):
    done = mutate("def f(x):\n    return min(x, 10)\n", [1, 50], "impl:f", "--idempotent")
    assert {"return min(x, 11)", "return max(x, 10)"} <= done.survivors.keys()


def test_an_invariant_beside_the_subject_gets_no_mutants(mutate):
    source = "def f(x):\n    return min(x, 10)\ndef small(x, y):\n    return y is not None and y <= 10\n"
    done = mutate(source, [1, 50], "impl:f", "--invariant", "impl:small")
    assert (done.score["total"], done.score["caught"]) == (3, 3)


def test_a_law_about_printing_sees_what_a_mutant_prints(mutate):
    done = mutate("def f(x):\n    if x is None:\n        print(x)\n    return x\n", [1, 2], "impl:f", "--silent")
    assert list(done.survivors) == ["pass", "return None"]


def test_a_configured_comparison_is_scored(mutate, tmp_path):
    write(tmp_path, oracle_toml='[comparisons.fees]\nsubject = "impl.py:fee"\nreference = "ref:fee"\n')
    done = mutate(FEE, [0, 1, 20, 21], "-k", "fees", "--max-mutants", 2)
    assert (done.entry["name"], done.score["caught"]) == ("fees", 2)


def test_search_offers_cases_that_catch_the_survivors(tmp_path):
    write(tmp_path, impl_py=FEE, ref_py=REFERENCE)
    flags = *FEES, "--source", "impl.py:2"
    oracle(
        "mutate",
        *flags,
        "--generate",
        "st.integers(-5, 99).map(lambda n: 94 - n)",
        "-n",
        1,
        "--search",
        60,
        cwd=tmp_path,
    )
    survivors = last_report(tmp_path)["comparisons"][0]["mutation"]["survivors"]
    assert [each["input"] for each in survivors] == ["0", "1"]
    [offered] = (tmp_path / ".oracle" / "mutation").iterdir()
    assert oracle("mutate", *flags, "--cases", offered, "--min-score", 100, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((*FEES, "--source", "absent.py"), "--source absent.py has no Python source"),
        ((*FEES, "--source", "impl.py:fea"), "did you mean 'fee'"),
        (("cmd:cat", "ref:fee"), "cannot mutate cmd:cat"),
    ],
)
def test_what_cannot_be_mutated_is_an_error(mutate, args, message):
    done = mutate(FEE, [3], *args)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_mutant_that_sleeps_is_caught_by_the_time_limit_and_the_others_are_still_tried(mutate):
    source = "import time\ndef f(x):\n    time.sleep(x * 0)\n    return x\n"
    done = mutate(source, [0, 99], *SAME, "--timeout", 1, "-j", 1)
    assert "time.sleep(x * 1)" not in done.survivors
    assert (done.score["total"], list(done.survivors)) == (4, ["pass"])
