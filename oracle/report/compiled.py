"""Keeps compiled templates between runs, since compiling them is most of the time that a small report takes."""

import os
from contextlib import suppress

from jinja2.bccache import Bucket, FileSystemBytecodeCache

from oracle.worker.cache import cache_dir


class CompiledTemplates(FileSystemBytecodeCache):
    """Trouble with the cache folder only makes a report slower."""

    def __init__(self, settings_file: str) -> None:
        """Jinja notices a change to a template, but not one to the environment that `settings_file` sets up."""
        super().__init__(str(cache_dir() / "templates"), f"{os.stat(settings_file).st_mtime_ns}-%s")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # a damaged pickle may raise anything
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            os.makedirs(self.directory, exist_ok=True)
            super().dump_bytecode(bucket)
