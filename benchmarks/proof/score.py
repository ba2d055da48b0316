"""Scores `cvaudit run --prove` on scripts that leak and scripts that do not.

    python benchmarks/proof/score.py [development | fresh | NAME]...

Each script is run through `exec`, so the linter sees none of its code. A leak that the plain run finds
already is marked so, since the experiment does not report it again.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import scripts
import tables

RULES = "fit-outside-folds,look-ahead-feature"


def audit(folder, code, options):
    Path(folder, "train.py").write_text(f"exec({scripts.IMPORTS + code!r})")
    command = ["run", "--prove", "--budget", "300", "--select", RULES, "--output-format", "json", *options]
    done = subprocess.run(
        [sys.executable, "-m", "cvaudit", *command, "train.py"], cwd=folder, capture_output=True, text=True
    )
    if done.returncode == 2:
        return [], [done.stderr[-600:]]
    report = json.loads(done.stdout)
    # The linter says of every script that it could not follow `exec`.
    doubts = [
        each["reason"] for each in report["not_checked"] if not each["rule"] and "exec" not in each["reason"]
    ]
    return [finding for finding in report["findings"] if finding["severity"] != "note"], doubts


def main(*wanted):
    sets = {"development": scripts.DEVELOPMENT, "fresh": getattr(scripts, "FRESH", {})}
    for title, pairs in sets.items():
        pairs = {name: pair for name, pair in pairs.items() if not wanted or {title, name} & set(wanted)}
        tally = Counter()
        with tempfile.TemporaryDirectory() as folder:
            tables.write(Path(folder))
            for name, pair in pairs.items():
                for kind, slot in (("leaky", pair.leaky), ("sound", pair.sound)):
                    findings, doubts = audit(folder, pair.frame.replace("SLOT", slot), pair.options)
                    is_proved = any(finding["evidence"].get("proved") for finding in findings)
                    result = (
                        "proved"
                        if is_proved
                        else "by the run"
                        if findings
                        else "partial"
                        if doubts
                        else "silent"
                    )
                    tally[kind, result] += 1
                    mark = "" if bool(findings) == (kind == "leaky") else "WRONG"
                    said = " | ".join([f"{f['severity']}: {f['message']}" for f in findings] + doubts)
                    print(f"{mark:5} {name}, {kind}: {result}. {said}", flush=True)
        if pairs:
            found, false = (tally[kind, "proved"] + tally[kind, "by the run"] for kind in ("leaky", "sound"))
            plain, partial = tally["leaky", "by the run"], tally["sound", "partial"]
            print(f"{title}: {found} of {len(pairs)} leaks found, {plain} of them by the plain run.")
            print(f"{title}: {false} false alarms and {partial} partly checked in {len(pairs)} sound ones.")


if __name__ == "__main__":
    main(*sys.argv[1:])
