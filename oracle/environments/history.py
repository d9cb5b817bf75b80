"""The commits or releases that lie between the versions of two sides."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path

from attrs import evolve, frozen

from oracle.environments.git import commit_named, git, work_tree_of
from oracle.environments.interpreters import find_interpreter
from oracle.environments.releases import newest_release, project_of, releases_between
from oracle.errors import OracleError
from oracle.plan.sides import Side


@frozen
class Version:
    label: str
    side: Side
    parents: tuple[int, ...] = ()
    """The positions of the versions just before it, in its `Line`."""


@frozen
class Line:
    """The way from where the histories of two sides meet to one of those sides."""

    role: int
    """The position of that side."""
    noun: str
    start: Version
    versions: Sequence[Version]
    """Those after the start, each behind its parents. The last is the side as it was given."""


def lines_to(sides: Sequence[Side], root: Path) -> Iterator[Line]:
    """The line to each of two sides, unless the other's history holds it."""
    if sides[0].environment.get("git") != sides[1].environment.get("git"):
        return _commits(sides, work_tree_of(root, "oracle bisect"))
    if sides[0].environment.get("pip") != sides[1].environment.get("pip"):
        return _releases(sides, root)
    hint = "bisect a finding of oracle diff, or of a comparison in which a side has @git=REV or @pip=NAME==VERSION"
    raise OracleError("no commits or releases lie between the sides of this finding", hint=hint)


def _moved(side: Side, changes: Mapping[str, Sequence[str]], name: str) -> Side:
    if not isinstance(side.target, str):
        hint = "give that side as a string, such as 'module:function'"
        raise OracleError(f"{side.label} cannot run at another version, since it is a Python object", hint=hint)
    suffixes = (f"@{word}={value}" for word, values in {**side.environment, **changes}.items() for value in values)
    return evolve(side, side=side.target + "".join(suffixes), name=name)


def _commits(sides: Sequence[Side], work_tree: Path) -> Iterator[Line]:
    ends = [commit_named(work_tree, side.environment.get("git", ["HEAD"])[0]) for side in sides]
    problem, hint = "the two revisions have no commit in common", "in a shallow clone, run: git fetch --unshallow"
    base = git(work_tree, "merge-base", *ends, problem=problem, hint=hint)

    def listed(side: Side, *arguments: str) -> list[Version]:
        text = git(work_tree, "rev-list", "--topo-order", "--reverse", "--format=%P%x00%s", *arguments, "--")
        lines = text.split("\n") if text else []
        commits = [line.removeprefix("commit ") for line in lines[::2]]
        places = {commit: place for place, commit in enumerate(commits)}
        return [
            Version(
                f"{commit[:10]} {title}",
                _moved(side, {"git": [commit]}, commit[:10]),
                tuple(places[parent] for parent in parents.split() if parent in places),
            )
            for commit, (parents, _, title) in zip(commits, (line.partition("\0") for line in lines[1::2]), strict=True)
        ]

    for role, side in enumerate(sides):
        built = evolve(side, build=side.build or sides[1 - role].build)
        versions = listed(built, f"{base}..{ends[role]}")
        if "git" not in side.environment:
            versions.append(Version("the changes that are not committed", side, _last_of(versions)))
        if versions:
            yield Line(role, "commit", listed(built, "--max-count=1", base)[0], versions)


def _last_of(versions: Sequence[Version]) -> tuple[int, ...]:
    return (len(versions) - 1,) if versions else ()


def _releases(sides: Sequence[Side], root: Path) -> Iterator[Line]:
    given = [side.environment.get("pip", []) for side in sides]
    projects = {project_of(text) for text in {*given[0]} ^ {*given[1]}}
    if len(projects) > 1 or not (project := projects.pop() if projects else None):
        hint = "let the sides differ in one requirement of the form @pip=NAME==VERSION"
        raise OracleError("bisect follows the releases of one package in an index", hint=hint)
    own = [next((text for text in texts if project_of(text) == project), None) for texts in given]
    found = [each.environment.get("python") for each in sides]
    pythons = [find_interpreter(asked[0], root) if asked else None for asked in found]

    def number(role: int) -> str | None:
        python = pythons[role]
        if not (requirement := own[role]):
            installed = distributions(name=project, path=python.sites) if python else distributions(name=project)
            return next((each.version for each in installed), None)
        if version := newest_release(requirement, python, root):
            return version
        raise OracleError(f"no release matches {requirement}", hint="check the index that uv is set to use")

    def at(role: int, version: str, parents: tuple[int, ...] = ()) -> Version:
        extras = "".join((own[role] or own[1 - role] or "").partition("]")[:2]).partition("[")
        name = project + "".join(extras[1:])
        requirements = [*(text for text in given[role] if text != own[role]), f"{name}=={version}"]
        return Version(f"{project} {version}", _moved(sides[role], {"pip": requirements}, version), parents)

    numbers = [number(0), number(1)]
    later = [
        releases_between(project, start, numbers[role], pythons[role], root) if (start := numbers[1 - role]) else []
        for role in (0, 1)
    ]
    for role, side in enumerate(sides):
        if (start := numbers[1 - role]) and (later[role] or not (own[role] or later[1 - role])):
            versions = [at(role, each, (place - 1,) if place else ()) for place, each in enumerate(later[role])]
            if not own[role]:
                versions.append(Version(f"{side.label}, and no release", side, _last_of(versions)))
            yield Line(role, "release", at(role, start), versions)
