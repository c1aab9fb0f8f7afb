"""The `mbefit` command."""

import sys

from . import _native


def main() -> int:
    return _native.main(["mbefit", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
