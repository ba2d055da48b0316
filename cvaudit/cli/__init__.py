"""The command line."""

import sys

import click

from cvaudit import __version__
from cvaudit.cli.check import check
from cvaudit.cli.demo import demo
from cvaudit.cli.reporting import complain
from cvaudit.cli.rule import rule
from cvaudit.cli.run import run
from cvaudit.errors import CvauditError, details, quote


@click.group(commands=[check, run, rule, demo], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cvaudit")
def cli() -> None:
    """Find data leakage and bad validation splits.

    \b
    Examples:
      cvaudit demo
      cvaudit check train.csv --target label --groups patient --html report.html
      cvaudit check train.py analysis.ipynb src/
      cvaudit run train.py
    """


def main() -> None:
    """Run a command. Status 1 is kept for findings: whatever else goes wrong gives 2."""
    status = 2
    # On Windows click expands globs, ~ and variables. A script must get its arguments as Python would.
    expand = sys.argv[1:2] != ["run"]
    try:
        status = cli.main(prog_name="cvaudit", standalone_mode=False, windows_expand_args=expand) or 0
    except click.ClickException as error:
        error.show()
    except click.Abort:
        complain("Interrupted.")
    except CvauditError as error:
        complain(f"{error} {details(error)}".rstrip())
    except MemoryError:
        complain("Out of memory. Audit a sample of the rows, or fewer columns.")
    except Exception as error:
        complain(f"cvaudit crashed, which is a bug ({quote(error)}).")
        if sys.flags.dev_mode:
            raise
    sys.exit(status)
