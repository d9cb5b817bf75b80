"""Reads an OpenAPI document, with all that it refers to, into one value that names no other place.

The generator is given only that value, so it has no file to open and no host to call.
"""

import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit
from urllib.request import url2pathname

import httpx
import yaml
from attrs import evolve

from oracle.core.outcomes import Kind
from oracle.errors import Missing, OracleError
from oracle.inputs.listing import unreadable
from oracle.inputs.recognize import refuse_pointer
from oracle.inputs.source import Supply
from oracle.inputs.web_sides import web_sides
from oracle.support.secrets import Secrets, hide_in_url

_INCLUDED = "x-included"
_MOST_FILES = 2_000
_SECONDS = 30
_POINTING = ("$ref", "operationRef")
_NAMING_OTHER_PLACES = ("$id", "$schema", "jsonSchemaDialect", "externalValue", "$dynamicRef", "$recursiveRef", "$self")
_DATA = ("example", "default", "enum", "const", "value")
"""Below these, `$ref` is a key like any other. But they are also names that a property may have."""


class _Yaml(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """YAML 1.2, as OpenAPI asks: keys, dates and `no` are strings."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, object]:
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep) for key, value in node.value}


_Yaml.yaml_implicit_resolvers = {}
for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(?:0|[1-9][0-9]*)",
    "float": r"[-+]?(?:\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _Yaml.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def read_document(location: str, supply: Supply) -> dict[str, Any]:
    """The document at a file, a URL or a side's path. Each of its `paths` is an object, and no reference."""
    bundle = _Bundle(location, supply)
    document = bundle.root
    version = document.get("openapi", document.get("swagger")) if isinstance(document, dict) else None
    if version is None:
        hint = "for a list of requests or a recording, use --cases"
        raise OracleError(f"{location} is not an OpenAPI document: it has no member openapi or swagger", hint=hint)
    if not isinstance(document.get("paths"), dict):
        raise OracleError(f"{location} describes no operation", hint="it needs paths, with methods")
    bundle.gather()
    if "openapi" in document:
        document["openapi"] = re.sub(r"^(\d+\.\d+)$", r"\1.0", str(version))
    else:
        document["swagger"] = str(version)
    for path, item in document["paths"].items():
        if isinstance(item, dict) and isinstance(item.get("$ref"), str):
            item = document["paths"][path] = value_at(document, item["$ref"][1:])
        if path.startswith("/") and not isinstance(item, dict):
            raise OracleError(f"{location} is not valid at paths[{path!r}]: that is not an object")
    return dict(document)


class _Bundle:
    """A document, and the others that it refers to, by their URLs."""

    def __init__(self, location: str, supply: Supply) -> None:
        self._supply, self._secrets = supply, Secrets()
        path = supply.root / os.path.expanduser(location)
        if re.match(r"https?://", location):
            self._url = self._secrets.url(location)
            content = self._download(self._url)
        else:
            self._url = path.absolute().as_uri()
            served = _from_a_side(location, supply) if location.startswith("/") and not path.exists() else None
            content = served or self._read(path, location)
            self._url = "side:" if served else self._url
        self._names = {self._url: location}
        self.root: Any = _parsed(content, location)
        self._documents: dict[str, Any] = {self._url: self.root}
        self._homes = {self._url: ""}

    def gather(self) -> None:
        """Make each reference point into the root, which takes in the other documents."""
        seen: set[int] = set()
        waiting: list[tuple[object, str, tuple[str, ...]]] = [(self.root, self._url, ())]
        while waiting:
            value, url, place = waiting.pop()
            if id(value) in seen or not isinstance(value, dict | list):
                continue
            seen.add(id(value))
            if isinstance(value, dict):
                for key in (key for key in (*_POINTING, *_NAMING_OTHER_PLACES) if isinstance(value.get(key), str)):
                    if key in _POINTING and not _is_unused(place):
                        value[key], target, home = self._followed(value[key], url, place)
                        waiting.append(
                            (target, home, tuple(value[key].removeprefix(f"#{self._homes[home]}").split("/")[1:]))
                        )
                    else:
                        del value[key]
                if isinstance(value.get("discriminator"), dict):
                    self._localize(value["discriminator"].get("mapping"), url, place)
            members = value.items() if isinstance(value, dict) else enumerate(value)
            waiting += [(item, url, (*place, str(key))) for key, item in members]
        included = list(self._documents.values())[1:]
        # Parts of other files that nothing refers to were not looked at, so they may name anything.
        if included:
            self.root[_INCLUDED] = {str(number): _only(seen, each) for number, each in enumerate(included, 1)}

    def _localize(self, mapping: object, url: str, place: tuple[str, ...]) -> None:
        for name, target in mapping.items() if isinstance(mapping, dict) else ():
            if isinstance(target, str) and ("/" in target or "#" in target):
                mapping[name] = self._followed(target, url, place)[0]  # type: ignore[index]

    def _followed(self, reference: str, base: str, place: tuple[str, ...]) -> tuple[str, object, str]:
        """A reference as it reads in the root, what it names, and the URL of the document that holds that."""
        where = f"{self._names[base]} refers at /{'/'.join(place)} to {hide_in_url(reference)}"
        try:
            url, fragment = (base, reference[1:]) if reference[:1] == "#" else urldefrag(urljoin(base, reference))
        except ValueError:
            raise OracleError(f"{where}, which is no address") from None
        if url not in self._documents:
            self._names[url] = hide_in_url(urldefrag(reference).url)
            self._documents[url] = _parsed(self._fetch(url, base, where), self._names[url])
            self._homes[url] = f"/{_INCLUDED}/{len(self._homes)}"
        try:
            pointer = fragment if fragment[:1] in ("", "/") else _anchored(self._documents[url], fragment)
            return f"#{self._homes[url]}{pointer}", value_at(self._documents[url], pointer), url
        except (LookupError, ValueError, TypeError):
            raise OracleError(f"{where}, which does not exist", hint="correct the reference") from None

    def _fetch(self, url: str, base: str, where: str) -> bytes:
        if len(self._documents) > _MOST_FILES:
            raise OracleError(f"{where}, and so to more than {_MOST_FILES:,} files", hint="bundle them into one")
        parts = urlsplit(url)
        if parts.scheme == "file" == urlsplit(base).scheme and not parts.netloc:
            path = Path(url2pathname(parts.path))
            if not path.is_file():
                raise OracleError(f"{where}, which is no file", hint="correct the reference")
            return self._read(path, str(path))
        own = [side.url for side in web_sides(self._supply)]
        if _origin(url) and _origin(url) in {_origin(self._secrets.url(each)) for each in (self._url, *own)}:
            return self._download(url)
        hint = "save that part as a file beside the document, and refer to it by its path"
        raise OracleError(f"{where}, and no host but the document's own or a side's is called", hint=hint)

    def _read(self, path: Path, name: str) -> bytes:
        if not path.exists():
            raise Missing(f"the OpenAPI document {name} does not exist", hint=f"paths start from {self._supply.root}")
        try:
            with path.open("rb") as file:
                return self._within_limit(file.read(self._supply.max_input + 1), name)
        except OSError as error:
            raise unreadable(path, error) from None

    def _download(self, url: str) -> bytes:
        name, content = hide_in_url(url), b""
        try:
            with httpx.stream("GET", url, timeout=_SECONDS) as response:
                if response.status_code != 200:
                    hint = "give the address that answers with the document itself, or save it as a file"
                    raise OracleError(self._secrets.hide(f"{name} answers HTTP {response.status_code}"), hint=hint)
                for chunk in response.iter_bytes():
                    content = self._within_limit(content + chunk, name)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise OracleError(self._secrets.hide(f"cannot fetch {name}: {error}"), hint="check the URL") from None
        return content

    def _within_limit(self, content: bytes, name: str) -> bytes:
        if len(content) > self._supply.max_input:
            raise OracleError(f"{name} is past the limit of {self._supply.max_input:,} bytes", hint="raise --max-input")
        return content


def _from_a_side(path: str, supply: Supply) -> bytes | None:
    """What the reference, or else a subject, serves at a path."""
    assert supply.runner
    for side in reversed(web_sides(supply)):
        pool = supply.runner.pool(evolve(side.launch, wrap=(), parse=None, normalize=(), labels=None))
        try:
            outcome = pool.call({"method": "GET", "path": path})
        finally:
            pool.close()
        if outcome.kind is Kind.RETURNED and isinstance(outcome.value, bytes):
            return outcome.value
    return None


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    return (parts.scheme, parts.hostname, port) if parts.hostname else None


def _parsed(content: bytes, name: str) -> object:
    refuse_pointer(name, content)
    try:
        text = content.decode("utf-8-sig")
        return json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, _Yaml)
    except UnicodeDecodeError as error:
        raise OracleError(f"{name} is not UTF-8 text: {error.reason} at byte {error.start}") from None
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise OracleError(f"{name} is not valid JSON or YAML: {cause}", hint="correct it at that place") from None


def _is_unused(place: tuple[str, ...]) -> bool:
    """Whether a place lies in example data or in an extension, where a reference need not lead anywhere."""
    return any(
        (name in _DATA or name.startswith("x-")) and before not in ("properties", "responses", "headers", "schemas")
        for before, name in zip(("", *place), place, strict=False)
        if before
    )


def value_at(document: Any, pointer: str) -> Any:
    """What a JSON pointer, as a URL's fragment spells it, names."""
    for name in (unquote(part).replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]):
        document = document[int(name) if isinstance(document, list) else name]
    return document


def _anchored(document: object, anchor: str) -> str:
    """The pointer to the schema that has this `$anchor`."""
    seen, waiting = set(), [("", document)]
    while waiting:
        pointer, value = waiting.pop()
        if isinstance(value, dict) and value.get("$anchor") == anchor:
            return pointer
        if isinstance(value, dict | list) and id(value) not in seen:
            seen.add(id(value))
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                waiting.append((f"{pointer}/{quote(str(key).replace('~', '~0').replace('/', '~1'))}", item))
    raise LookupError(anchor)


def _only(seen: set[int], value: object) -> object:
    """The parts of a value that were seen, in their places."""
    if id(value) in seen:
        return value
    if isinstance(value, dict):
        return {key: _only(seen, item) for key, item in value.items() if isinstance(item, dict | list)}
    return [_only(seen, item) for item in value] if isinstance(value, list) else None
