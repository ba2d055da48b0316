"""Trains and scores the inference of groups and time. docs/inference.md has the method and the figures.

python benchmarks/inference missing CLONES   lists the repositories that are still to be cloned
python benchmarks/inference train CLONES     writes rules/weights.toml
python benchmarks/inference score CLONES     prints the rates, each table judged without its own source
python benchmarks/inference ablate CLONES    prints what leaving out each sign costs on unseen sources
python benchmarks/inference gaps CLONES      prints the `gap` of each grouped table that has none yet
"""

import argparse
import hashlib
import pickle
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import corpus
import gaps
import pandas as pd
import simulated
from rates import Judged, judge, print_rates
from training import KINDS, as_toml, loss, sign_names, train

from cvaudit.infer.discover import Search, discover
from cvaudit.knowledge.tables import table
from examples import Choice, choices

ROOT = Path(__file__).parents[2]
SIMULATED_ROUNDS = 24


def real_tables(args: argparse.Namespace) -> Iterator[tuple[corpus.Case, pd.DataFrame]]:
    for entry in corpus.entries():
        yield from corpus.variants(*corpus.published(entry, corpus.read(entry, args.clones, args.cache)))


def all_choices(args: argparse.Namespace) -> list[Choice]:
    """The signs are kept until the code or the list changes, so that training again is cheap."""
    folders = (ROOT / "cvaudit/infer", ROOT / "cvaudit/data", Path(__file__).parent)
    files = sorted(path for folder in folders for path in folder.iterdir() if path.is_file())
    kept = args.cache / f"{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:16]}.signs"
    if not kept.exists():
        made = (each for seed in range(SIMULATED_ROUNDS) for each in simulated.tables(seed))
        found = [
            choice
            for tables in (real_tables(args), made)
            for case, frame in tables
            for choice in choices(case, Search(corpus.dataset(case, frame)))
        ]
        kept.write_bytes(pickle.dumps(found))
    return pickle.loads(kept.read_bytes())


def outside(found: list[Choice], fold: int) -> list[Choice]:
    return [choice for choice in found if choice.case.fold != fold or choice.case.source == simulated.SOURCE]


def held_out(args: argparse.Namespace) -> Iterator[Judged]:
    found = all_choices(args)
    weights = [train(outside(found, fold)) for fold in range(corpus.FOLDS)]
    for case, frame in real_tables(args):
        with mock.patch.dict(table("weights"), weights[case.fold]):
            yield judge(case, discover(corpus.dataset(case, frame)))


def ablate(found: list[Choice]) -> None:
    def cost(kind: str, sign: str) -> float:
        real = [choice for choice in found if choice.kind == kind and choice.case.source != simulated.SOURCE]
        return sum(
            loss(
                [c for c in real if c.case.fold == fold],
                train(outside(found, fold), (kind, sign), (kind,))[kind],
            )
            for fold in range(corpus.FOLDS)
        )

    for kind in KINDS:
        print(f"{kind}: the held-out log loss is {(whole := cost(kind, '')):.1f}")
        for sign in sign_names(kind, found):
            print(f"  without {sign}: {cost(kind, sign) - whole:+.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=("missing", "train", "score", "ablate", "gaps"))
    parser.add_argument("clones", type=Path, help="a folder of git clones, each as OWNER/NAME or OWNER+NAME")
    parser.add_argument("--cache", type=Path, default=ROOT / "build/inference", help="for tables and signs")
    parser.add_argument("--misses", action="store_true", help="list each table that is judged wrong")
    args = parser.parse_args()
    if args.command == "missing":
        sources = dict.fromkeys(entry["source"] for entry in corpus.entries() if entry["commit"])
        print(*(source for source in sources if not corpus.clone_of(args.clones, source)), sep="\n")
    elif args.command == "train":
        (ROOT / "rules/weights.toml").write_text(as_toml(train(all_choices(args))), encoding="utf-8")
    elif args.command == "score":
        print_rates(held_out(args), args.misses)
    elif args.command == "ablate":
        ablate(all_choices(args))
    else:
        for entry in (entry for entry in corpus.entries() if entry["groups"] and not entry["gap"]):
            gap = gaps.gap(*corpus.published(entry, corpus.read(entry, args.clones, args.cache)))
            print(entry["source"], entry["path"], f"{gap:.2f}", sep="\t")


if __name__ == "__main__":
    main()
