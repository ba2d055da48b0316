"""The command as a process of its own, which can spare itself the garbage collector's work."""

import gc
import sys

from cvaudit.workflows.startup import lasting_imports


def main() -> None:
    with lasting_imports():
        from cvaudit import cli
    try:
        cli.main()
    finally:
        if sys.argv[1:2] == ["check"]:  # under `run`, a script's objects must be finalised as Python would
            gc.freeze()


if __name__ == "__main__":
    main()
