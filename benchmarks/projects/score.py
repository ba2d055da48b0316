"""Scores `cvaudit check .` on the code of labelled repositories. docs/linting.md has the method.

    python benchmarks/projects/score.py CLONES benchmarks/projects/fresh-5.tsv

CLONES holds a git clone of each listed repository, as `owner+name/repo`. Nothing of them is run.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

ENDINGS = (".py", ".ipynb", ".toml", ".yaml", ".yml")
# One mistake can fairly go by two names.
SYNONYMS = {
    "future-in-training": {"duplicate-overlap", "look-ahead-feature"},
    "group-overlap": {"duplicate-overlap", "future-in-training", "spatial-overlap"},
    "look-ahead-feature": {"future-in-training", "target-leak"},
    "test-set-reuse": {"tuned-score-reported"},
    "tuned-score-reported": {"test-set-reuse"},
}


def names_for(rule: str) -> set[str]:
    return {rule} | SYNONYMS.get(rule, set())


def report_on(clone: Path, commit: str, path: str = ".", endings: tuple[str, ...] = ENDINGS) -> dict:
    git = ["git", "-C", str(clone)]
    listed = subprocess.check_output([*git, "ls-tree", "-r", "-z", "--name-only", commit], text=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in (name for name in listed.split("\0") if name.lower().endswith(endings)):
            blob = subprocess.run([*git, "cat-file", "blob", f"{commit}:{name}"], capture_output=True)
            if blob.returncode == 0:  # a partial clone may lack it
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(blob.stdout)
        command = [sys.executable, "-m", "cvaudit", "check", path, "--output-format", "json"]
        return json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)


def alarms_in(report: dict) -> list[dict]:
    return [finding for finding in report["findings"] if finding["severity"] != "note"]


def judge(labels: list[dict[str, str]], alarms: list[dict]) -> Counter:
    """Count each rule once for an entry point, however often it is broken there."""
    files = {name for label in labels for name in (label["path"], *label["files"].split("|"))}
    raised = {Path(alarm["path"]).as_posix() in files and alarm["rule"] for alarm in alarms} - {False}
    sure = {label["rule"] for label in labels if label["sure"] == "yes"}
    faults = sure - {"sound", "other"}
    missed = {rule for rule in faults if not raised & names_for(rule)}
    false = raised.difference(*(names_for(label["rule"]) for label in labels))
    for kind, rules in (("missed", missed), ("false", false)):
        for rule in sorted(rules):
            print(kind, rule, labels[0]["repo"], labels[0]["entry"], sep="\t")
    is_sound = "sound" in sure
    return Counter(
        faults=len(faults),
        found=len(faults - missed),
        false=len(false),
        sound=int(is_sound),
        silent=int(is_sound and not raised),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("lists", type=Path, nargs="+")
    arguments = parser.parse_args()
    for path in arguments.lists:
        entries, total = defaultdict(list), Counter()
        for label in csv.DictReader(
            path.read_text("utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE
        ):
            entries[label["repo"], label["commit"], label["entry"]].append(label)
        for (repository, commit, _), labels in entries.items():
            clone = arguments.clones / repository.replace("/", "+") / "repo"
            total += judge(labels, alarms_in(report_on(clone, commit)))
        print(
            f"{path.name}: {total['found']} of {total['faults']} faults found, {total['false']} false, "
            f"{total['silent']} of {total['sound']} sound entry points silent"
        )


if __name__ == "__main__":
    main()
