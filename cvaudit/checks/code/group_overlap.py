from collections.abc import Iterator

from cvaudit.checks.code._shared import UNVERIFIED, random_cuts
from cvaudit.model import Finding, Subject
from cvaudit.static.facts import CodeFacts, Pieces, Site
from cvaudit.static.rows import sides_of


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported: set[Site] = set()
    for site, name, found in (*_dealt_out(facts), *_around_drawn_places(facts)):
        pieces = min(found, key=lambda each: each.serial, default=None)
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


def _dealt_out(facts: CodeFacts) -> Iterator[tuple[Site, str, list[Pieces]]]:
    splits = {split.site: split for split in reversed(facts.splits)}
    lost = _lost(facts)
    for site, name, sample in random_cuts(facts):
        if carried := [each for each in sample.origins if isinstance(each, Pieces)]:
            yield site, name, [each for each in carried if each.depth <= 1]
        elif site in splits and not facts.comes_from_caller(sample.rows):
            yield site, name, [each for each in lost if each.serial < splits[site].serial]


def _lost(facts: CodeFacts) -> list[Pieces]:
    """Return the pieces that were cut from unsplit rows, and put together in a way that was not followed."""
    samples = [*(each.sample for each in facts.trainings), *(each.sample for each in facts.evaluations)]
    used = {origin.serial for sample in samples for origin in sample.origins if isinstance(origin, Pieces)}
    return [
        each
        for each in facts.pieces
        if each.serial not in used and not each.were_regrouped
        if not any(side.split for side in sides_of(each.seen))
    ]


def _around_drawn_places(facts: CodeFacts) -> Iterator[tuple[Site, str, list[Pieces]]]:
    """Find patches that are cut from one whole image, around places that were drawn before."""
    draws = [(each.serial, each.site, each.name) for each in facts.shuffles]
    draws += [(each.serial, each.site, each.name) for each in facts.splits if each.is_random]
    for pieces in (
        origin for each in facts.trainings for origin in each.sample.origins if isinstance(origin, Pieces)
    ):
        is_of_all = pieces.is_of_one_source and pieces.depth == 1 and not sides_of(pieces.seen)
        if (
            is_of_all
            and pieces.name == "patches"
            and (earlier := [each for each in draws if each[0] < pieces.serial])
        ):
            yield *min(earlier)[1:], [pieces]
