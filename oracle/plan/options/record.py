"""Every option of a comparison."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from attrs import fields_dict, frozen

from oracle.core.hollow import Floors
from oracle.core.masks import NAMED
from oracle.core.rules import Errors, Rules
from oracle.plan.options import values as v
from oracle.plan.options.declare import Role, option, specs
from oracle.values.formats import FORMATS
from oracle.values.freeze import MAX_ITEMS
from oracle.values.node import MAX_DEPTH

Value = TypeVar("Value")

_RULE = Role.RULE | Role.ONE_CASE
_REPORT = Role.REPORT | Role.INCIDENTAL


@frozen(kw_only=True)
class Options:
    """Each field is a flag, a config key and a keyword argument. `keywords.py` gives the keyword its type."""

    name: str | None = option(
        "Give the comparison this name in reports and known findings.", v.text, "NAME", role=Role.ONE_CASE
    )
    vote: bool = option(
        "Compare three or more sides with no reference, and name the odd one out.",
        role=Role.ONE_CASE | Role.NEEDS_REFERENCE,
    )
    build: str | None = option(
        "Run this command in each git revision that a side uses, to build it.", v.text, "COMMAND", role=Role.ONE_CASE
    )

    corpus: tuple[str, ...] = option(
        "Take one case from each file of a folder, a glob, or a zip, jar or tar archive.",
        v.text,
        "PATH",
        heading="Inputs",
        role=Role.INPUTS,
        many=True,
        path=True,
    )
    include: tuple[str, ...] = option(
        "Take only the files of --corpus that match this glob.", v.text, "GLOB", role=Role.CORPUS, many=True
    )
    read: str = option(
        "Pass each file of --corpus in this form, where table is a pandas frame.",
        v.choice("bytes", "text", "json", "path", "table", "polars", "arrow"),
        "bytes|text|json|path|table|polars|arrow",
        role=Role.CORPUS,
        default="bytes",
    )
    cases: tuple[str, ...] = option(
        "Take one case from each record of a .jsonl, .json or .csv file, or each line of text. "
        "A .har file is recorded HTTP traffic to replay.",
        v.text,
        "FILE",
        role=Role.INPUTS,
        many=True,
        path=True,
    )
    generate: tuple[str, ...] = option(
        "Generate cases from a Hypothesis strategy, such as 'st.text()' or module:name.",
        v.text,
        "EXPR",
        role=Role.INPUTS,
        many=True,
    )
    grammar: tuple[str, ...] = option(
        "Generate text from a Lark grammar: a file, or the shipped arithmetic, json or sql:SCHEMA.sql. "
        "With KEY=, the text fills that key of a dict case.",
        v.text,
        "[KEY=]FILE",
        role=Role.INPUTS | Role.ONE_CASE,
        many=True,
        path=True,
    )
    openapi: tuple[str, ...] = option(
        "Generate sequences of HTTP requests from an OpenAPI document: a file, a URL, or a path that a side serves. "
        "-n counts the sequences, and is then 150 unless given.",
        v.text,
        "FILE|URL",
        role=Role.INPUTS,
        many=True,
        path=True,
    )
    faults: tuple[str, ...] = option(
        "Add broken copies of the inputs, such as truncate,empty or all.",
        v.text,
        "KINDS",
        role=Role.ONE_CASE,
        many=True,
    )
    unpack: bool = option("Pass a case that is a list or tuple as *args, and a dict as **kwargs.", role=Role.ONE_CASE)
    max_examples: int = option("Generate this many cases.", v.integer(1), "N", default=1000, short="-n")
    seed: int = option(
        "Use this seed for generating, sampling and hashing.", v.seed, "N|random", role=Role.ONE_CASE, default=0
    )
    sample: int | None = option("Run only this many of the cases, chosen by the seed.", v.integer(1), "N")
    shard: tuple[int, int] | None = option("Split the cases into N slices, and run only slice I.", v.shard, "I/N")
    max_time: float | None = option("Start no more cases after this long.", v.duration, "TIME")
    search: float | None = option(
        "Spend this long, such as 30s, varying the inputs to find differences.", v.duration, "TIME"
    )

    parse: tuple[str, ...] = option(
        f"Parse each output, or its part at PATH, as one of: {', '.join(FORMATS)}.",
        v.parsing,
        "[PATH=]FORMAT",
        heading="Rules",
        role=_RULE,
        many=True,
    )
    ignore: tuple[str, ...] = option(
        "Do not compare this part of the outputs, such as '$..id'.", v.value_path, "PATH", role=_RULE, many=True
    )
    unordered: tuple[str, ...] = option(
        "Compare the list at this path of the outputs in any order.", v.value_path, "PATH", role=_RULE, many=True
    )
    key: tuple[str, ...] = option(
        "Match a list's items or a table's rows by these fields, in any order.",
        v.key,
        "[PATH=]FIELD,...",
        role=_RULE,
        many=True,
    )
    mask: tuple[str, ...] = option(
        f"Hide the matches of a regular expression in all texts, or one of: {', '.join(NAMED)}.",
        v.mask,
        "NAME|REGEX",
        role=_RULE,
        many=True,
    )
    rel_tol: tuple[float | str, ...] = option(
        "Let two numbers differ by this share of the larger, as math.isclose does. With a path, ints too.",
        v.tolerance("rel-tol"),
        "[PATH=]X",
        role=_RULE,
        many=True,
    )
    abs_tol: tuple[float | str, ...] = option(
        "Let two numbers differ by this much, or two times by a time such as 2s. With a path, ints too.",
        v.tolerance("abs-tol"),
        "[PATH=]X",
        role=_RULE,
        many=True,
    )
    pixel_tol: int = option(
        "Let each channel of an image's pixel differ by this much, out of 255.",
        v.integer(0),
        "N",
        role=_RULE,
        default=0,
    )
    loose_types: bool = option("Compare numbers by value, lists with tuples, and subclasses as their base.", role=_RULE)
    public: bool = option("Compare objects by what a caller can see, and not by private state.", role=Role.ONE_CASE)
    stderr: bool = option("Compare what commands write to stderr too.", role=Role.ONE_CASE)
    normalize: tuple[object, ...] = option(
        "Pass each output through this function before comparing it.", v.function, "FUNC", role=_RULE, many=True
    )
    unsupported: tuple[str, ...] = option(
        "Count, but do not compare, a case on which a side raises this class of error.",
        v.error_class,
        "CLASS",
        role=Role.ONE_CASE,
        many=True,
    )
    errors: Errors = option(
        "Say how alike two errors must be to agree, from kind (loosest) to message.",
        v.choice("auto", "kind", "type", "message"),
        "auto|kind|type|message",
        role=Role.ONE_CASE,
        default="auto",
    )
    max_slowdown: float | None = option(
        "Report a finding if the subject is this many times slower than the reference.",
        v.number(1),
        "X",
        role=Role.NEEDS_REFERENCE | Role.MEASURE,
    )

    min_cases: int = option(
        "Fail if fewer cases than this were compared.", v.integer(0), "N", default=1, heading="Comparing enough"
    )
    min_values: float = option(
        "Fail if under this share of the cases returned a value on both sides.", v.percent, "PERCENT", default=5.0
    )
    max_unsupported: float = option(
        "Fail if over this share of the cases could not be compared.", v.percent, "PERCENT", default=50.0
    )
    labels: object = option(
        "Count the subject's outputs by the labels that this function gives each.",
        v.function,
        "FUNC",
        role=Role.MEASURE,
    )
    require_label: tuple[str, ...] = option(
        "Fail unless --labels gives this label, or if it gives one that is not listed.",
        v.text,
        "LABEL",
        many=True,
        role=Role.MEASURE,
    )
    unreachable_label: tuple[str, ...] = option(
        "Fail if --labels gives any output this label.",
        v.label_with_reason,
        "LABEL=REASON",
        many=True,
        role=Role.MEASURE,
    )
    cov: tuple[str, ...] = option(
        "Measure which of this package's code the cases run.", v.text, "PACKAGE", many=True, role=Role.MEASURE
    )
    min_cov: float | None = option(
        "Fail if the cases run under this share of the code that --cov measures.",
        v.percent,
        "PERCENT",
        role=Role.MEASURE,
    )
    optional: bool = option("Skip this comparison, visibly, where a tool or corpus is missing.")
    no_skip: bool = option(
        "Treat a missing tool or corpus as an error, even in an --optional comparison.", role=Role.INCIDENTAL
    )

    timeout: float = option(
        "Stop a side that takes longer than this on one case.",
        v.duration,
        "TIME",
        role=Role.ONE_CASE,
        default=10.0,
        heading="Running",
    )
    jobs: int | None = option(
        "Run this many processes for each side. Default: all cores.",
        v.integer(1),
        "N",
        role=Role.INCIDENTAL,
        short="-j",
    )
    dask: str | None = option(
        "Run the cases on a local Dask cluster, or on the scheduler at this address.",
        v.text,
        "local|ADDRESS",
        role=Role.INCIDENTAL,
    )
    in_process: bool = option(
        "Run the sides in this process, for a debugger. A crash or hang then ends the run.", role=Role.INCIDENTAL
    )
    no_cache: bool = option("Do not read or write cached answers and environments.", role=Role.INCIDENTAL)
    no_shrink: bool = option("Report each finding's input as it is, without looking for a smaller one.")
    shrink_time: float = option("Stop looking for smaller inputs after this long.", v.duration, "TIME", default=60.0)
    repeat_requests: bool = option(
        "Allow rerunning and varying cases that change a service's state, write files or are a command's arguments.",
        role=Role.ONE_CASE,
    )
    baseline: str | None = option(
        "Read the known findings from this file. Default: oracle-known.json.", v.text, "FILE", path=True
    )
    update: bool = option(
        "Record the subject's outcomes in the folder of the reference golden:DIR.",
        role=Role.INCIDENTAL | Role.NEEDS_REFERENCE,
    )
    force: bool = option("Allow --update even under CI.", role=Role.INCIDENTAL)
    take_over: bool = option(
        "Let --update change and remove goldens that another comparison recorded.", role=Role.INCIDENTAL
    )

    start_timeout: float = option(
        "Stop a side that takes longer than this to load.",
        v.duration,
        "TIME",
        role=Role.ONE_CASE,
        default=120.0,
        heading="Limits",
    )
    max_memory: int = option(
        "Stop a side's process that, with its children, uses more memory than this.",
        v.size,
        "SIZE",
        role=Role.ONE_CASE,
        default=4 << 30,
    )
    max_input: int = option(
        "Count a case as unsupported if its input is larger than this.",
        v.size,
        "SIZE",
        role=Role.ONE_CASE,
        default=256 << 20,
    )
    max_output: int = option(
        "Report a finding if an output is larger than this.", v.size, "SIZE", role=Role.ONE_CASE, default=256 << 20
    )
    max_archive: int = option(
        "Refuse an archive of --corpus that expands to more than this.", v.size, "SIZE", default=4 << 30
    )
    max_capture: int = option(
        "Keep this much of what a side prints.", v.size, "SIZE", role=Role.ONE_CASE, default=16 << 10
    )
    max_depth: int = option(
        "Report a finding if an output is nested deeper than this.",
        v.integer(1),
        "N",
        role=Role.ONE_CASE,
        default=MAX_DEPTH,
    )
    max_items: int = option(
        "Report a finding if an iterator yields more items than this.",
        v.integer(1),
        "N",
        role=Role.ONE_CASE,
        default=MAX_ITEMS,
    )

    json: str | None = option(
        "Write the JSON report to this file, or to stdout for -.",
        v.text,
        "FILE",
        role=_REPORT,
        path=True,
        heading="Reports",
    )
    html: str | None = option(
        "Write the HTML report to this file, or to stdout for -.", v.text, "FILE", role=_REPORT, path=True
    )
    junit: str | None = option(
        "Write the JUnit XML report to this file, or to stdout for -.", v.text, "FILE", role=_REPORT, path=True
    )
    markdown: str | None = option(
        "Write the Markdown report to this file, or to stdout for -.", v.text, "FILE", role=_REPORT, path=True
    )

    @property
    def floors(self) -> Floors:
        return Floors(self.min_cases, self.min_values, max_unsupported=self.max_unsupported)

    @property
    def rules(self) -> Rules:
        """The rules by which outputs are compared, once `decoding` and `normalize` have had their turn."""
        top_key = ",".join(text for text in self.key if "=" not in text)
        return Rules(
            ignore=self.ignore,
            unordered=self.unordered,
            key=(*filter(None, [top_key]), *(text for text in self.key if "=" in text)),
            mask=self.mask,
            parse_at=tuple(text for text in self.parse if text not in FORMATS),
            csv=self.decoding == "csv",
            rel_tol=next((each for each in reversed(self.rel_tol) if not isinstance(each, str)), 0.0),
            abs_tol=next((each for each in reversed(self.abs_tol) if not isinstance(each, str)), 0.0),
            rel_tol_at=tuple(each for each in self.rel_tol if isinstance(each, str)),
            abs_tol_at=tuple(each for each in self.abs_tol if isinstance(each, str)),
            pixel_tol=self.pixel_tol,
            loose_types=self.loose_types,
            errors=self.errors,
        )

    @property
    def decoding(self) -> str | None:
        """The format of a side's whole output, which is parsed beside the side."""
        return next((text for text in reversed(self.parse) if text in FORMATS), None)

    def values_with(self, role: Role) -> dict[str, Any]:
        """The values of the options that have this role, by name."""
        return {name: getattr(self, name) for name in names_with(role)}

    def shared_with(self, record: type) -> dict[str, Any]:
        """The values of the options that another record has fields for, by name."""
        return {name: getattr(self, name) for name in fields_dict(record).keys() & fields_dict(Options)}


@cache
def names_with(role: Role) -> tuple[str, ...]:
    """The names of the options that have this role."""
    return tuple(name for name, spec in specs(Options).items() if role in spec.role)


def with_bearing(values: Mapping[str, Value]) -> dict[str, Value]:
    """Those of the values that can change what a run finds."""
    return {name: value for name, value in values.items() if name not in names_with(Role.INCIDENTAL)}
