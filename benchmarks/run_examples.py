"""Runs scikit-learn's examples with and without cvaudit, compares what they print, and lists the findings.

    python benchmarks/run_examples.py EXAMPLES_FOLDER [NAME]...

The folder is `examples/` in scikit-learn's source distribution. It needs matplotlib.
"""

import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# They split data, print results, need no download, and take seconds.
EXAMPLES = """
    calibration confusion_matrix cost_complexity_pruning digits_classification
    digits_kde_sampling digits_pipe feature_selection feature_selection_pipeline feature_union
    forest_importances frozen_examples gradient_boosting_regression
    likelihood_ratios nnls ols_ridge pcr_vs_pls permutation_importance_multicollinear
    quantile_regression rbf_parameters roc scaling_importance target_encoder_cross_val unveil_tree_structure
    nested_cross_validation_iris compare_cross_decomposition discretization_classification
"""
# Some examples draw from the global generator. Seeding it makes them comparable, and its last state
# shows whether the observer drew from it.
START_UP = """
import atexit, sys, numpy
numpy.random.seed(0)
if sys.orig_argv[-1].endswith(".py"):  # not in joblib's workers
    atexit.register(lambda: print("random:", numpy.random.rand(), flush=True))
"""
TIMING = re.compile(r"[\d.]+ ?(s|ms|seconds|min)\b|0x[0-9a-f]+")


def run(folder, *arguments):
    path = os.pathsep.join([folder, *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = os.environ | {"MPLBACKEND": "Agg", "PYTHONPATH": path, "PYTHONWARNINGS": "ignore"}
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )


def main(examples, *names):
    same = 0
    names = names or EXAMPLES.split()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(START_UP)
        for name in names:
            script = str(next(Path(examples).resolve().rglob(f"plot_{name}.py")))
            plain = run(folder, script)
            watched = run(folder, "-m", "cvaudit", "run", "--output-format", "json", script)
            report = json.loads(watched.stdout)
            printed = [TIMING.sub("", text) for text in (plain.stdout, watched.stderr)]
            agree = plain.returncode == 0 and watched.returncode < 2 and printed[0] == printed[1]
            same += agree
            lines = plain.stdout.count("\n") - 1
            verdict = "same" if agree else "DIFFERENT"
            print(f"{name}: {lines} lines {verdict}, {len(report['audits'])} audits")
            if not agree:
                print(*difflib.ndiff(*(text.splitlines() for text in printed)), plain.stderr[-500:], sep="\n")
            for f in report["findings"]:
                print(f"    {f['line']}: {f['severity']} [{f['rule']}] {f['message']}")
            for entry in report["not_checked"]:
                if not entry["rule"] or "crashed" in entry["reason"]:
                    print(f"    not checked: {entry['reason']}")
            sys.stdout.flush()
    print(f"{same} of {len(names)} print the same.")
    return int(same < len(names))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
