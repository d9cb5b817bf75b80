"""Every option of a comparison."""

from typing import Any

from attrs import frozen

from oracle.core.hollow import Floors
from oracle.core.rules import Errors, Rules
from oracle.plan.options import values as v
from oracle.plan.options.declare import option
from oracle.values.freeze import MAX_ITEMS
from oracle.values.node import MAX_DEPTH

REPORTS = ("json", "html", "junit", "markdown")
INPUTS = ("corpus", "cases", "generate")
NO_BEARING = (*REPORTS, "jobs", "dask", "in_process", "no_cache", "no_skip", "update", "force", "take_over")
"""Options that never change what a run finds."""


@frozen(kw_only=True)
class Options:
    name: str | None = option("What reports and known findings call this comparison.", v.text, "NAME")
    vote: bool = option("No reference: with three or more sides, name the odd one out.")
    build: str | None = option("The command that builds a side at @git=REV.", v.text, "COMMAND")

    corpus: tuple[str, ...] = option(
        "One case per file: a folder, glob, file, or zip, jar or tar archive.", v.text, "PATH", many=True, path=True
    )
    include: tuple[str, ...] = option("Only these files of the corpus.", v.text, "GLOB", many=True)
    read: str = option(
        "What a side gets for a file.",
        v.choice("bytes", "text", "json", "path"),
        "bytes|text|json|path",
        default="bytes",
    )
    cases: tuple[str, ...] = option(
        "One case per record: .jsonl, .json, .csv, or lines of text.", v.text, "FILE", many=True, path=True
    )
    generate: tuple[str, ...] = option(
        "A Hypothesis strategy: an expression over st and npst, or module:name.", v.text, "EXPR", many=True
    )
    faults: tuple[str, ...] = option(
        "Derive broken inputs of these kinds from the given ones.", v.text, "KINDS", many=True
    )
    unpack: bool = option("Pass a list or tuple as *args, and a dict as **kwargs.")
    max_examples: int = option("How many cases to generate.", v.integer(1), "N", default=1000, short="-n")
    seed: int = option("Seeds generation, sampling and hashing.", v.seed, "N|random", default=0)
    sample: int | None = option("Run a seeded sample of the cases.", v.integer(1), "N")
    shard: tuple[int, int] | None = option("Run one slice of the cases.", v.shard, "I/N")
    max_time: float | None = option("Take no more cases after this long.", v.duration, "TIME")
    search: float | None = option("Spend this long on guided search for disagreements.", v.duration, "TIME")

    parse: str | None = option(
        "Decode the bytes or text that a side returns.", v.choice("json", "text", "lines"), "json|text|lines"
    )
    ignore: tuple[str, ...] = option("Do not compare this part, such as root['id'].", v.value_path, "PATH", many=True)
    unordered: tuple[str, ...] = option("Compare this list in any order.", v.value_path, "PATH", many=True)
    rel_tol: float = option("Relative tolerance for numbers, as in math.isclose.", v.number(), "X", default=0.0)
    abs_tol: float = option("Absolute tolerance for numbers.", v.number(), "X", default=0.0)
    pixel_tol: int = option(
        "How far each channel of an image's pixel may be off, of 255.", v.integer(0), "N", default=0
    )
    loose_types: bool = option("Compare numbers by value, lists with tuples, and subclasses as their base.")
    normalize: tuple[Any, ...] = option("Pass each output through this function first.", v.function, "FUNC", many=True)
    errors: Errors = option(
        "How alike two errors must be.",
        v.choice("auto", "kind", "type", "message"),
        "auto|kind|type|message",
        default="auto",
    )
    max_slowdown: float | None = option("A subject this many times slower is a finding.", v.number(1), "X")

    min_cases: int = option("Fewer cases make the run hollow.", v.integer(0), "N", default=1)
    min_values: float = option(
        "So does a smaller share of cases with a value on both sides.", v.percent, "PERCENT", default=5.0
    )
    max_unsupported: float = option(
        "Fail if over this share of the cases could not be compared.", v.percent, "PERCENT", default=50.0
    )
    labels: Any = option("A function that gives each output a label, or several.", v.function, "FUNC")
    require_label: tuple[str, ...] = option(
        "A label that must occur. Unlisted labels then fail.", v.text, "LABEL", many=True
    )
    unreachable_label: tuple[str, ...] = option(
        "A label that must not occur.", v.label_with_reason, "LABEL=REASON", many=True
    )
    cov: tuple[str, ...] = option("Measure which of this package's code the cases run.", v.text, "PACKAGE", many=True)
    min_cov: float | None = option("Less coverage makes the run hollow.", v.percent, "PERCENT")
    optional: bool = option("Skip this comparison, visibly, where a tool or corpus is missing.")
    no_skip: bool = option("Make a missing tool or corpus an error even so.")

    timeout: float = option("The time limit for one case on one side.", v.duration, "TIME", default=10.0)
    jobs: int | None = option("Workers for each side. Default: all cores.", v.integer(1), "N", short="-j")
    dask: str | None = option("Run the cases on Dask: local, or a scheduler's address.", v.text, "local|ADDRESS")
    in_process: bool = option("Use no workers, for a debugger. A crash or hang then ends the run.")
    no_cache: bool = option("Do not read or write cached answers and environments.")
    no_shrink: bool = option("Report inputs as they are.")
    shrink_time: float = option("Stop shrinking after this long.", v.duration, "TIME", default=60.0)
    repeat_requests: bool = option("Rerun and shrink even requests that change state.")
    baseline: str | None = option("The known findings. Default: oracle-known.json.", v.text, "FILE", path=True)
    update: bool = option("Write the subject's outcomes to the golden folder.")
    force: bool = option("Allow --update under CI.")
    take_over: bool = option("Let --update change and remove goldens that another comparison recorded.")

    start_timeout: float = option("The time limit for loading a side.", v.duration, "TIME", default=120.0)
    max_memory: int = option("The most memory for one worker and its children.", v.size, "SIZE", default=4 << 30)
    max_input: int = option("The largest input.", v.size, "SIZE", default=256 << 20)
    max_output: int = option("The largest output.", v.size, "SIZE", default=256 << 20)
    max_archive: int = option("The most that one archive may expand to.", v.size, "SIZE", default=4 << 30)
    max_capture: int = option("How much of what a side prints is kept.", v.size, "SIZE", default=16 << 10)
    max_depth: int = option("The deepest nesting of an output.", v.integer(1), "N", default=MAX_DEPTH)
    max_items: int = option("The most items that an iterator may yield.", v.integer(1), "N", default=MAX_ITEMS)

    json: str | None = option("Write the JSON report here; - is stdout.", v.text, "FILE", path=True)
    html: str | None = option("Write the HTML report here.", v.text, "FILE", path=True)
    junit: str | None = option("Write JUnit XML here.", v.text, "FILE", path=True)
    markdown: str | None = option("Write Markdown here.", v.text, "FILE", path=True)

    @property
    def floors(self) -> Floors:
        return Floors(self.min_cases, self.min_values, max_unsupported=self.max_unsupported)

    @property
    def rules(self) -> Rules:
        tolerances = self.rel_tol, self.abs_tol, self.pixel_tol
        return Rules(self.ignore, self.unordered, *tolerances, self.loose_types, self.errors)
