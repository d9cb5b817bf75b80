"""`node:FILE:EXPORT`: a JavaScript function. node_caller.mjs is its other half."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from oracle import OracleError
from oracle.adapters._argv import locate
from oracle.adapters._foreign import Foreign

_CALLER = Path(__file__).with_name("node_caller.mjs")
# An import in a script given by -e finds packages from the current folder, as one in the user's own files would.
_SCRIPT = "import(process.argv[1]).then((caller) => caller.serve((name) => import(name), ...process.argv.slice(2)))"


class Node(Foreign):
    """Calls an export of a file or a package, and awaits it. `node` is the program that runs it."""

    side_kind = "node"

    def __init__(self, function: str, *, node: str = "node", start_timeout: float = 60) -> None:
        super().__init__(function, start_timeout=start_timeout)
        self._module, _, self._export = function.rpartition(":")
        self._node = node
        if not self._module or not self._export:
            raise OracleError(f"{function!r} names no function", hint="write node:FILE:EXPORT, as in node:lib.js:parse")

    def caller(self) -> list[str]:
        return [locate(self._node), "-e", _SCRIPT, _CALLER.as_uri(), os.path.expanduser(self._module), self._export]

    def setup(self) -> None:
        super().setup()
        path = self.loaded_file or f"./node_modules/{self._module}"
        # Two releases are installed under aliases, so only a package's own manifest gives its name.
        if package := re.match(r".*/node_modules/(@[^/]+/)?[^/]+", path):
            with suppress(OSError, ValueError, LookupError):
                self.library = json.loads(Path(package[0], "package.json").read_bytes())["name"]

    def identity(self) -> str:
        return f"node:{os.path.realpath(locate(self._node))}:{self.loaded_file or self._module}:{self._function}"
