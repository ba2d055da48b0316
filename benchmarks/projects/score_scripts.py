"""Scores `cvaudit check SCRIPT` on repositories that hold its table too. docs/scripts.md has the method.

    python benchmarks/projects/score_scripts.py CLONES benchmarks/projects/scripts-fresh.tsv

CLONES holds a git clone of each listed repository, as `owner+name/repo`. Nothing of them is run.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

from score import ENDINGS, alarms_in, report_on

TABLES = (".csv", ".tsv", ".txt", ".data", ".xlsx", ".xls", ".parquet")
ONLY_DATA_SHOWS = {"duplicate-overlap", "future-in-training", "group-overlap", "hidden-groups"}
ONLY_DATA_SHOWS |= {"sorted-folds", "spatial-overlap", "target-leak"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("list", type=Path)
    arguments, total = parser.parse_args(), Counter()
    lines = arguments.list.read_text("utf-8").splitlines()
    for label in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
        clone = arguments.clones / label["repo"].replace("/", "+") / "repo"
        report = report_on(clone, label["commit"], label["entry"], ENDINGS + TABLES)
        raised = {finding["rule"] for finding in alarms_in(report)} & ONLY_DATA_SHOWS
        fair = {*label["rules"].split("|"), *label["also_ok"].split("|")}
        kind, is_audited = "sound" if label["rules"] == "sound" else "faulty", bool(report["audits"])
        is_right = (is_audited and raised <= fair) if kind == "sound" else bool(raised & fair)
        total.update(
            {kind: 1, f"{kind} right": is_right, "audited": is_audited, "false": bool(raised - fair)}
        )
        if not is_right:
            print(label["repo"], label["rules"], *sorted(raised), "" if is_audited else "no audit", sep="\t")
    print(f"{total['faulty right']} of {total['faulty']} faults found")
    print(f"{total['sound right']} of {total['sound']} sound scripts audited and silent")
    print(f"{total['audited']} scripts audited, and {total['false']} with a false alarm")


if __name__ == "__main__":
    main()
