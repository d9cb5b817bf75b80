"""Chooses the files that a backup leaves out."""

import pathspec


def is_ignored(pattern: str, path: str) -> bool:
    return bool(pathspec.PathSpec.from_lines("gitwildmatch", [pattern]).match_file(path))
