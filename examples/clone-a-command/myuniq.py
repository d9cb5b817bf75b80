"""A clone of uniq, with some of its flags."""

import argparse
import sys
from itertools import groupby


def main() -> int:
    parser = argparse.ArgumentParser(prog="uniq", description="Leave out lines that repeat the line before.")
    parser.add_argument("-c", action="store_true", help="put a count before each line")
    parser.add_argument("-d", action="store_true", help="print only lines that repeat")
    parser.add_argument("-u", action="store_true", help="print only lines that do not repeat")
    parser.add_argument("-i", action="store_true", help="ignore case")
    parser.add_argument("-s", type=int, default=0, metavar="N", help="skip the first N characters")
    parser.add_argument("file", nargs="?", help="read this file, and not stdin")
    options = parser.parse_args()
    try:
        with open(sys.stdin.fileno() if options.file is None else options.file, "rb") as file:
            lines = [line.removesuffix(b"\n") for line in file]
    except OSError as error:
        print(f"uniq: {options.file}: {error.strerror}", file=sys.stderr)
        return 1

    def key(line: bytes) -> bytes:
        return (line.lower() if options.i else line)[options.s :]

    for _, group in groupby(lines, key):
        first, *repeats = group
        if not (options.u if repeats else options.d):
            count = b"%7d " % (1 + len(repeats)) if options.c else b""
            sys.stdout.buffer.write(count + first + b"\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
