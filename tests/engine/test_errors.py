"""What two errors must share to agree."""

import json
import sys
from decimal import Decimal

import httpx
import pydantic
import pytest

from oracle import Adapter, Failed, Parts, Rejected, compare, context

pytestmark = pytest.mark.integration


class ApiError(Exception):
    def __init__(self, status, message="no"):
        super().__init__(message)
        self.status, self.message = status, message


class Bare(Exception):
    pass


class Computed(Exception):
    def __init__(self, code):
        super().__init__("no")
        self._code = code

    retryable = property(lambda self: self._code >= 500)


def raising(make):
    def side(n):
        if n > 2:
            raise make()
        return n

    return side


def run(ours, theirs, **options):
    return compare(raising(ours), raising(theirs), inputs=range(5), **options)


@pytest.mark.parametrize(
    ("ours", "theirs", "path"),
    [
        (lambda: SystemExit(0), lambda: SystemExit(2), "error.code"),
        (lambda: ApiError(404), lambda: ApiError(500), "error.status"),
        (lambda: Bare(404), lambda: Bare(500), "error.args[0]"),
        (lambda: Computed(404), lambda: Computed(500), "error.retryable"),
        (lambda: OSError(5, "x"), lambda: OSError(6, "x"), "error.errno"),
        (lambda: ExceptionGroup("g", [ValueError()]), lambda: ExceptionGroup("g", [KeyError()]), "error.exceptions"),
        (lambda: ExceptionGroup("g", [ApiError(1)]), lambda: ExceptionGroup("g", [ApiError(2)]), "error.exceptions"),
    ],
)
def test_what_a_caller_can_read_from_an_error_is_compared(ours, theirs, path):
    [finding] = run(ours, theirs).findings
    assert finding.example.differences[0].path.startswith(path)
    assert run(ours, lambda: ours())


def test_wording_counts_only_when_asked_for():
    sides = (lambda: ApiError(404, "gone"), lambda: ApiError(404, "not found"))
    assert run(*sides)
    assert not run(*sides, errors="message")


def test_a_rule_can_leave_out_an_errors_attribute():
    assert run(lambda: ApiError(404), lambda: ApiError(500), ignore=["error.status"])


def test_exit_without_a_status_is_exit_zero():
    assert compare(lambda n: n or sys.exit(), lambda n: n or sys.exit(0), inputs=range(3))


def test_two_errors_of_the_standard_library_need_a_base_in_common():
    [finding] = compare(lambda s: float(Decimal(s)), float, inputs=["1", "2", "x"]).findings
    assert "InvalidOperation" in finding.title


def test_classes_that_differ_and_agree_are_counted():
    result = compare(json.loads, int, inputs=["1", "2", "x", "y"])
    assert result
    assert "JSONDecodeError agreed with ValueError on 2 cases" in str(result)


def test_the_output_that_came_with_a_failure_is_compared():
    assert not run(*(lambda text=text: Failed("boom", output=Parts(stdout=text)) for text in (b"a", b"b")))


def test_a_parsed_body_is_not_compared_again_as_a_message():
    bodies = '{"a": 1}', '{"a":1}'
    sides = [lambda body=body: Rejected(body, output=Parts(body=body.encode())) for body in bodies]
    assert run(*sides, errors="message", parse="json")


class Responding(Adapter):
    def __init__(self, media_type):
        self.media_type = media_type

    def run_batch(self, inputs):
        for n in inputs:
            context.observe("response", {"type": self.media_type if n == 7 else "json"})
            yield n


def test_an_observed_part_belongs_to_the_case_that_reported_it():
    [finding] = compare(Responding("text"), Responding("json"), inputs=range(50)).findings
    assert finding.cases == ("7",)
    assert compare(Responding("text"), lambda n: n, inputs=range(50))


def test_a_golden_holds_an_errors_state(folder):
    assert compare(raising(lambda: ApiError(404)), "golden:g", inputs=range(5), update=True, force=True)
    assert compare(raising(lambda: ApiError(404)), "golden:g", inputs=range(5))
    assert not compare(raising(lambda: ApiError(500)), "golden:g", inputs=range(5))


def test_a_golden_of_format_1_is_compared_on_what_it_holds_until_it_is_renewed(folder):
    side, where = raising(lambda: ApiError(404)), "golden:g"
    compare(side, where, inputs=range(5), update=True, force=True)
    files = list((folder / "g").glob("*.json"))
    assert len(files) == 5
    for file in files:
        golden = json.loads(file.read_text())
        golden.pop("observed", None)
        file.write_text(json.dumps(golden | {"oracle_golden": 1}))
    result = compare(side, where, inputs=range(5))
    assert result
    assert "format 1" in str(result)
    compare(side, where, inputs=range(5), update=True, force=True)
    assert not compare(raising(lambda: ApiError(500)), where, inputs=range(5))


def test_the_state_of_an_error_that_ends_an_iterator_is_compared():
    def ending_with(status):
        def side(n):
            yield n
            raise ApiError(status)

        return side

    assert compare(ending_with(404), lambda n: ending_with(404)(n), inputs=[1, 2])
    assert not compare(ending_with(404), ending_with(500), inputs=[1, 2])


def test_a_class_that_keeps_its_name_and_changes_its_base_differs():
    old, new = (type("Invalid", (base,), {}) for base in (ValueError, LookupError))
    [finding] = run(new, old).findings
    assert finding.example.differences[0].path.startswith("error.caught_by")


def test_the_key_of_a_key_error_is_compared():
    assert not run(lambda: KeyError("a"), lambda: KeyError("b"))


class Pair(pydantic.BaseModel):
    a: int
    b: int


def test_two_validation_errors_must_name_the_same_fields():
    assert not run(lambda: Pair(a="x", b=1), lambda: Pair(a=1, b="x"))
    assert run(lambda: Pair(a="x", b=1), lambda: Pair(a="y", b=2))


def test_an_errors_response_is_compared_by_its_plain_parts():
    def refused(status, text):
        request = httpx.Request("GET", "http://localhost/")
        return lambda: httpx.Response(status, text=text, request=request).raise_for_status()

    assert run(refused(404, "a"), lambda: refused(404, "a")())
    assert not run(refused(404, "a"), refused(403, "a"))
    assert not run(refused(404, "a"), refused(404, "b"))


def test_cases_on_which_both_sides_lack_a_module_are_not_compared():
    sides = (raising(lambda name=name: ModuleNotFoundError(name)) for name in "ab")
    result = compare(*sides, inputs=range(30))
    assert (result.status, result.counts.unsupported) == ("hollow", 27)
