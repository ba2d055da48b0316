from collections.abc import Iterator

from cvaudit.checks.code._shared import UNVERIFIED, random_cuts
from cvaudit.model import Finding, Subject
from cvaudit.static.facts import CodeFacts, ModelInput, Pieces, Site
from cvaudit.static.rows import share, sides_of


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported: set[Site] = set()
    for site, name, sample in random_cuts(facts):
        pieces = min(_pieces_in(facts, sample), key=lambda each: each.serial, default=None)
        if pieces is None or {site, pieces.site} & reported:
            continue
        reported |= {site, pieces.site}
        source = "image" if pieces.name == "patches" else "recording"
        yield Finding(
            "group-overlap",
            "warning",
            f"The rows are {pieces.name} cut from the same {source}, and {name} deals them out at random. "
            f"So the model is scored on {source}s that it has learned.",
            f"Keep the source of each row, and give it to GroupShuffleSplit or GroupKFold {UNVERIFIED}. "
            "If there is only one source, cut it into blocks first.",
            evidence={"pieces": pieces.name},
            locations=[facts.at(site, "split here"), facts.at(pieces.site, "cut here")],
            subject=Subject("structure"),
        )


def _pieces_in(facts: CodeFacts, sample: ModelInput) -> list[Pieces]:
    carried = [each for each in sample.origins if isinstance(each, Pieces)]
    if carried or not isinstance(table := sample.rows[0].table, int) or facts.comes_from_caller(sample.rows):
        return [each for each in carried if each.depth == 1] or _cut_around(facts, sample)
    # The rows were put together after the cut, in a way that was not followed.
    return [each for each in facts.pieces if each.first_table <= table and not each.were_regrouped]


def _cut_around(facts: CodeFacts, positions: ModelInput) -> list[Pieces]:
    """Find patches that are cut from one image, around positions in it that were split."""
    return [
        each
        for training in facts.trainings
        for each in training.sample.origins
        if isinstance(each, Pieces) and each.name == "patches" and each.depth == 1 and each.is_of_one_source
        if not sides_of(each.seen) and share(each.seen, positions.rows)
    ]
