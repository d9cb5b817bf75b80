"""Sequences of requests, generated from an OpenAPI document. `oracle.worker.drawing.openapi` draws them."""

import re
from importlib.util import find_spec
from typing import Any

from oracle.adapter import Unavailable
from oracle.errors import OracleError
from oracle.inputs.drawing import Drawing
from oracle.inputs.generated import Generated
from oracle.inputs.source import Supply
from oracle.inputs.web_sides import web_sides
from oracle.support.secrets import hide_in_url
from oracle.worker.drawing.strategy_source import Call

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")


class OpenApi(Generated):
    """The requests of one document."""

    noun = "document"

    def __init__(self, location: str) -> None:
        super().__init__("")  # The document is read once the run's folder and sides are known.
        if hide_in_url(without_variables := re.sub(r"[^/@]*\$\{\w+\}@", "", location)) != without_variables:
            hint = "reports keep this option, so write the credential as ${NAME}, in single quotes"
            raise OracleError(f"--openapi {hide_in_url(location)} holds a credential", hint=hint)
        self._location = location
        self.operations: list[str] = []
        """Each as its method and path."""

    def describe(self) -> str:
        return f"OpenAPI {self._location}"

    def allows(self, before: dict[str, Any], after: dict[str, Any]) -> bool:
        """Whether a generated step may be simplified so."""
        return self._validity.allows(before, after)

    def _workers(self, supply: Supply) -> Drawing:
        if not self.operations:
            if not (find_spec("schemathesis") and find_spec("httpx")):
                raise Unavailable("--openapi needs Schemathesis: pip install 'oracle-difftest[openapi]'")
            from oracle.inputs.openapi.document import read_document
            from oracle.inputs.openapi.validity import Validity

            document = read_document(self._location, supply)
            self._validity = Validity(document)
            self.operations = [
                f"{method.upper()} {path}"
                for path, item in document["paths"].items()
                for method in _METHODS
                if path.startswith("/") and method in item
            ]
            if not self.operations:
                raise OracleError(f"{self._location} describes no operation", hint="it needs paths, with methods")
            self.given = Call(
                "oracle.worker.drawing.openapi.sequences:sequences", (document, _prefix(document, supply))
            )
        return super()._workers(supply)


def _prefix(document: dict[str, Any], supply: Supply) -> str:
    """The path of the document's first server, unless a side's URL has a path of its own. Its host is not used."""
    if any(side.path.strip("/") for side in web_sides(supply)):
        return ""
    server = next(iter(servers), None) if isinstance(servers := document.get("servers"), list) else None
    url = str(server.get("url", "") if isinstance(server, dict) else document.get("basePath", ""))
    variables = server.get("variables") if isinstance(server, dict) else None
    for name, variable in variables.items() if isinstance(variables, dict) else ():
        url = url.replace(f"{{{name}}}", str(variable.get("default", "") if isinstance(variable, dict) else ""))
    path = re.sub(r"^([^/]*:)?//[^/]*", "", url).partition("?")[0].strip("./")
    if path:
        supply.note(f"each path starts with /{path}, as the document says; a path in a side's URL would replace that")
    return f"/{path}" if path else ""
