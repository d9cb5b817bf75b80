"""Comparisons from oracle.toml, or from [tool.oracle] in pyproject.toml."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from attrs import Factory, evolve, frozen

from oracle.errors import OracleError, nearest
from oracle.plan.options.declare import Role, read_values
from oracle.plan.options.laws import Laws
from oracle.plan.options.record import Options, names_with
from oracle.plan.sides import Side, from_table

_SECTIONS = ("comparisons", "sides", "profiles")
_SIDE_KEYS = ("subject", "reference", "check")


@frozen
class Table:
    """One layer of settings: a comparison's own, a profile's, or the flags."""

    sides: dict[str, list[Side]] = Factory(dict)
    """Under "subject", "reference" or "check"."""
    values: dict[str, object] = Factory(dict)
    own: frozenset[str] = frozenset()
    """The values that were written for these very sides and inputs. A profile's need not suit each comparison."""

    def over(self, lower: "Table") -> "Table":
        """These settings, with those of the lower layer that they leave open."""
        # Naming any inputs replaces all of the lower layer's, or a flag could only ever add to them.
        dropped = names_with(Role.INPUTS) if self.values.keys() & names_with(Role.INPUTS) else ()
        if dropped and "corpus" not in self.values:
            dropped += names_with(Role.CORPUS)
        kept = {name: value for name, value in lower.values.items() if name not in dropped}
        sides = dict(self.sides)
        if "check" in lower.sides and "subject" in sides:
            sides = {"check": sides["subject"]}
        own = self.own if self.sides or dropped else self.own | lower.own.difference(self.values)
        return Table(lower.sides | sides, kept | self.values, own)


@frozen
class Config:
    """A config file, with the chosen profile applied."""

    path: Path
    comparisons: dict[str, Table]
    sides: dict[str, Side]
    profile: Table
    """What the chosen profile sets for every comparison."""

    @property
    def root(self) -> Path:
        return self.path.parent

    def named(self, side: Side) -> Side:
        """The configured side that a bare name stands for, or else the side itself."""
        if not isinstance(side.side, str) or side.side not in self.sides:
            return side
        return evolve(self.sides[side.side], name=side.name or self.sides[side.side].name or side.side)

    def select(self, patterns: Sequence[str]) -> dict[str, Table]:
        """A pattern is a whole name, or else a glob or a part of one."""
        if not self.comparisons:
            raise OracleError(
                f"{self.path} has no comparisons", hint="add a table [comparisons.NAME], or run oracle init"
            )
        chosen = set() if patterns else set(self.comparisons)
        for pattern in patterns:
            names = [name for name in self.comparisons if pattern in name or fnmatchcase(name, pattern)]
            if not names:
                raise OracleError(
                    f"-k {pattern} matches nothing in {self.path}", hint=nearest(pattern, self.comparisons)
                )
            chosen |= {pattern} if pattern in names else set(names)
        return {name: table for name, table in self.comparisons.items() if name in chosen}


def find_config(path: str | None = None, profile: str | None = None, *, start: Path | None = None) -> Config | None:
    """The given file, or the nearest one from `start` upward."""
    for file in [Path(path).absolute()] if path else nearby_files(start or Path.cwd()):
        data, prefix = _read(file), ""
        if file.name == "pyproject.toml" or "tool" in data:
            data, prefix = data.get("tool", {}).get("oracle"), "tool.oracle."
        if data is not None or path:
            return _Reader(file, prefix).config(data or {}, profile)
    if profile:
        raise OracleError(
            f"there is no oracle.toml to hold the profile {profile!r}", hint=f"add [profiles.{profile}] to one"
        )
    return None


def nearby_files(start: Path) -> list[Path]:
    """The files that may hold the config, nearest first."""
    paths = (folder / name for folder in (start, *start.parents) for name in ("oracle.toml", "pyproject.toml"))
    return [path for path in paths if os.path.isfile(path)]


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OracleError(f"cannot read {file}: {error.strerror}", hint="check the path given to --config") from None
    except ValueError as error:
        raise OracleError(
            f"{file} is not valid TOML: {error}", hint="fix that line, and save the file as UTF-8"
        ) from None


@frozen
class _Reader:
    file: Path
    prefix: str

    def config(self, data: object, profile: str | None) -> Config:
        data = self._tables(data, "", nested=False)
        for key in data:
            if key not in _SECTIONS:
                raise OracleError(f"{self.file}: there is no table [{self.prefix}{key}]", hint=nearest(key, _SECTIONS))
        comparisons, sides = self._comparisons(data, ""), self._sides(data, "")
        profiles, chosen = self._tables(data.get("profiles", {}), "profiles"), Table()
        if profile and profile not in profiles:
            raise OracleError(f"{self.file} has no profile {profile!r}", hint=nearest(profile, profiles))
        for name, settings in profiles.items():
            where = f"profiles.{name}"
            shared = self._table({key: item for key, item in settings.items() if key not in _SECTIONS[:2]}, where)
            own, named = self._comparisons(settings, f"{where}."), self._sides(settings, f"{where}.")
            for stray in own.keys() - comparisons.keys():
                raise OracleError(
                    f"{self._place(where)} names no comparison {stray!r}", hint=nearest(stray, comparisons)
                )
            if name == profile:
                chosen, sides = shared, sides | named
                comparisons = {
                    key: own.get(key, Table()).over(shared.over(table)) for key, table in comparisons.items()
                }
        return Config(self.file, comparisons, sides, chosen)

    def _place(self, where: str) -> str:
        return f"{os.path.relpath(self.file)} [{f'{self.prefix}{where}'.strip('.')}]"

    def _tables(self, data: object, where: str, *, nested: bool = True) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise OracleError(
                f"{self._place(where)} must be a table", hint="use single brackets, as in [comparisons.NAME]"
            )
        for name, table in data.items():
            if nested and not isinstance(table, dict):
                raise OracleError(f"{self._place(where)}: {name} must be a table", hint=f"put it under [{where}.NAME]")
        return data

    def _comparisons(self, data: Mapping[str, object], at: str) -> dict[str, Table]:
        tables = self._tables(data.get("comparisons", {}), f"{at}comparisons")
        return {name: self._table(table, f"{at}comparisons.{name}") for name, table in tables.items()}

    def _sides(self, data: Mapping[str, object], at: str) -> dict[str, Side]:
        tables = self._tables(data.get("sides", {}), f"{at}sides", nested=False)
        return {name: from_table(table, self._place(f"{at}sides.{name}")) for name, table in tables.items()}

    def _table(self, table: Mapping[str, object], where: str) -> Table:
        place, sides = self._place(where), {}
        for key in table.keys() & _SIDE_KEYS:
            value = table[key]
            given = value if isinstance(value, list) and key == "subject" else [value]
            sides[key] = [from_table(side, f"{place} {key}") for side in given]
        if "check" in sides and len(sides) > 1:
            hint = "a check has one side and laws; put the comparison in a table of its own"
            raise OracleError(f"{place} has both check and {min(sides.keys() - {'check'})}", hint=hint)
        settings = {key: value for key, value in table.items() if key not in sides}
        records = (Options, Laws) if "check" in sides or where.startswith("profiles.") else (Options,)
        values = read_values(settings, *records, where=f"{place}: {{key}}", others=_SIDE_KEYS)
        return Table(sides, values, own=frozenset(values if where.startswith("comparisons.") else ()))
