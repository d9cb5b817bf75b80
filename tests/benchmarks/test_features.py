"""Each feature through the command line, a script and pytest, against a parametrized test that checks the same."""

import json
import textwrap

import pytest
from attrs import Factory, frozen

from oracle.plan.options.declare import as_flags
from tests.benchmarks.timing import Miss, at_least, best, ratio
from tests.support import write

pytestmark = pytest.mark.bench

FEW = 20


@frozen
class Job:
    many: int
    sides: str
    """Defines `new` and `old`, which take a case's number."""
    check: str = "assert new(n) == old(n)"
    options: dict = Factory(dict)
    status: int = 0
    law: bool = False
    floor: float = 2
    """The target at `many` cases, for the slowest way in."""


def returning(new, old=None, imports=""):
    return f"{imports}\ndef new(n): return {new}\ndef old(n): return {old or new}"


RECORD = "{'id': n, 'name': f'item {n}', 'tags': [n % 7, n % 11], 'price': n / 8}"
DATACLASS = """
import dataclasses, datetime, decimal
@dataclasses.dataclass
class Order:
    id: int
    placed: datetime.datetime
    total: decimal.Decimal
"""
ORDER = "Order(n, datetime.datetime(2020, 1, 1) + datetime.timedelta(hours=n), decimal.Decimal(n) / 4)"
ITEM = "\n    id: int\n    name: str\n    tags: list[int]\n    price: float"
ITEM_DATACLASS = "import dataclasses\n@dataclasses.dataclass\nclass Item:"
ITEM_MODEL = "import pydantic\nclass Item(pydantic.BaseModel):"
ITEMS = "[Item(id=n, name=f'item {n}', tags=[n % 7, n % 11], price=n / 8) for n in range(n, n + 10_000)]"
ARRAY = "numpy.arange(n, n + {size}, dtype=float)"
FRAME = "pandas.DataFrame({'id': numpy.arange(1000), 'x': numpy.arange(1000) / (n + 1), 'kind': ['a', 'b'] * 500})"


def arrays(many, size):
    sides = returning(ARRAY.format(size=size) + " / 3", ARRAY.format(size=size) + " * (1 / 3)", "import numpy")
    return Job(many, sides, "numpy.testing.assert_allclose(new(n), old(n), rtol=1e-9)", {"rel_tol": 1e-9})


JOBS = {
    "small records": Job(10_000, returning(RECORD)),
    "dataclasses": Job(10_000, returning(ORDER, imports=DATACLASS)),
    "10 MB of bytes": Job(100, returning("n.to_bytes(4) * 2_500_000"), floor=1.3),
    "lists of 10,000 records": Job(100, returning(f"[{RECORD} for n in range(n, n + 10_000)]")),
    "lists of 10,000 dataclasses": Job(100, returning(ITEMS, imports=f"{ITEM_DATACLASS}{ITEM}")),
    "lists of 10,000 pydantic models": Job(100, returning(ITEMS, imports=f"{ITEM_MODEL}{ITEM}")),
    "arrays of 1,000 floats, --rel-tol": arrays(5_000, 1_000),
    "arrays of a million floats, --rel-tol": arrays(100, 1_000_000),
    "frames of 1,000 rows": Job(
        2_000,
        returning(FRAME, imports="import numpy, pandas"),
        "pandas.testing.assert_frame_equal(new(n), old(n))",
    ),
    "--ignore": Job(
        10_000,
        returning(f"{RECORD} | {{'at': 1}}", f"{RECORD} | {{'at': 2}}"),
        "assert new(n) | {'at': 0} == old(n) | {'at': 0}",
        {"ignore": ["root['at']"]},
    ),
    "--unordered": Job(
        5_000,
        returning("[f'{n} {i}' for i in range(100)]", "[f'{n} {i}' for i in reversed(range(100))]"),
        "assert sorted(new(n)) == sorted(old(n))",
        {"unordered": ["root"]},
    ),
    "--loose-types": Job(
        10_000,
        returning("[n, n / 2, 'a']", "(float(n), n / 2, 'a')"),
        "assert new(n) == list(old(n))",
        {"loose_types": True},
    ),
    "all cases disagree": Job(2_000, returning(f"{RECORD} | {{'id': -1}}", RECORD), status=1),
    "--round-trip": Job(
        10_000,
        "import json\ndef new(n): return json.dumps(n)",
        "assert json.loads(new(n)) == n",
        {"round_trip": "json:loads"},
        law=True,
    ),
}
START = "under pytest, importing the engine and starting workers adds 0.15 s"
BUILDING = "each side has one core to build and pickle its list, which caps the ratio at about 2"
MISSES = {
    "10 MB of bytes": Miss(1.0, START),
    "lists of 10,000 records": Miss(1.5, BUILDING),
    "lists of 10,000 dataclasses": Miss(1.4, BUILDING),
    "lists of 10,000 pydantic models": Miss(1.9, BUILDING),
    "arrays of a million floats, --rel-tol": Miss(1.9, START),
    "frames of 1,000 rows": Miss(1.8, START),
}

RIVAL = """
import pytest
from job import *

@pytest.mark.parametrize("n", range({count}))
def test(n):
    {check}
"""


def commands(folder, job, count):
    """The rival's, and then ours."""
    if job.law:
        cli, call = ("check", "job:new"), "assert_holds(job.new"
    else:
        cli, call = ("compare", "job:new", "job:old"), "assert_agree(job.new, job.old"
    script = f"import job, oracle\noracle.{call}, inputs=range({count}), **{job.options})\n"
    write(
        folder,
        job_py=job.sides,
        numbers_json=json.dumps(list(range(count))),
        test_rival_py=RIVAL.format(count=count, check=job.check),
        script_py=script,
        test_ours_py="def test():\n" + textwrap.indent(script, "    "),
    )
    return (
        ("-m", "pytest", "-q", "test_rival.py"),
        ("-m", "oracle", *cli, "--cases", "numbers.json", *as_flags(job.options)),
        ("script.py",),
        ("-m", "pytest", "-q", "test_ours.py"),
    )


@pytest.mark.parametrize("name", JOBS)
def test_each_way_in_against_parametrize(name, tmp_path):
    job, cells = JOBS[name], []
    for count, rounds in ((FEW, 3), (job.many, 2)):
        theirs, *ours = best(tmp_path, *commands(tmp_path, job, count), rounds=rounds, status=[job.status] * 4)
        cells.append(" / ".join(f"{theirs / each:.1f}" for each in ours))
        print(f"\n{name}, {count} cases: {theirs:.3f} against {' / '.join(f'{each:.3f}' for each in ours)}", end="")
    print(f"\n| {name} | {cells[0]} | {job.many:,} | {cells[1]} |")
    at_least(theirs / max(ours), job.floor, MISSES.get(name))


def test_one_assertion_of_20_cases_costs_a_pytest_run_little(tmp_path):
    rival, *_, ours = commands(tmp_path, JOBS["small records"], FEW)
    found = ratio("20 parametrized cases, one assert_agree", *best(tmp_path, rival, ours, rounds=7))
    at_least(found, 0.95, Miss(0.64, START))
