"""A host has an adapter's libraries, so that a finding is confirmed without importing them again."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.integration

LOAD = """
import sys
from oracle.worker.effects import Effects
from oracle.worker.loading import find_side
with Effects() as effects:
    find_side(sys.argv[1])
print(effects.allow_forks(), sys.argv[2] in sys.modules)
"""


@pytest.mark.parametrize(
    ("side", "library"), [("scenario:http://localhost", "httpcore"), ("sql:sqlite://", "sqlalchemy.dialects.sqlite")]
)
def test_finding_a_bundled_side_imports_its_library_and_still_allows_a_host(side, library):
    assert subprocess.check_output([sys.executable, "-c", LOAD, side, library], text=True) == "True True\n"
