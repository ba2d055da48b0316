from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.checks.data._overlap import FORWARD_OVER_KNOWN, count_overlap, severity_of
from cvaudit.checks.data._possible import possible_groups
from cvaudit.data import Dataset, Entity, Facts
from cvaudit.model import Finding, NotApplicable
from cvaudit.words import listing, plural


def check(facts: Facts) -> Results:
    data = facts.data
    entities = [entity for entity in facts.entities if entity.kind == "id"]
    if not facts.folds.usable:
        yield NO_FOLDS
        return
    split = [entity for entity in entities if not facts.keeps_whole(entity)]
    for entity in entities:
        inner = next(
            (e for e in entities if e.declared and not entity.declared and e.lies_within(entity)), None
        )
        if entity not in split:
            if entity.sites and not facts.keeps_whole(entity.sites):
                yield _same_sites(data, entity, entity.sites)
        elif inner not in split:  # else the declared groups' finding has the same cause
            yield _overlap(facts, entity, inner)
    if doubt := facts.structure.doubt():
        yield doubt
    elif not entities and "groups" in facts.structure.waived:
        yield NotApplicable(f"{data.option('groups')} says that groups do not matter.")
    elif not entities and not facts.structure.test_relations:
        asked = next(possible_groups(facts, "group-overlap", "id"), None)
        yield asked or NotApplicable("No groups were declared, and no column looks like an id.")


def _same_sites(data: Dataset, entity: Entity, sites: Entity) -> Finding:
    return Finding(
        "group-overlap",
        "note",
        f"Each {entity.name} belongs to one {sites.name}, and the {sites.count} {plural(sites.name)} differ."
        f" The score holds for a {sites.name} that is in the training rows.",
        f"If the model will be used at a new {sites.name}, hold that out with"
        f" {data.option('groups', sites.name)}.",
        sites.columns,
        fixable_by_splitter=False,
    )


def _overlap(facts: Facts, entity: Entity, inner: Entity | None) -> Finding:
    data, folds, overlap = facts.data, facts.folds, count_overlap(facts, entity)
    how_many = "All" if overlap.straddling == entity.count else f"{overlap.straddling:,} of the"
    sides = "more than one part" if folds.is_fixed else "both training and validation"
    message = (
        f"{overlap.opening} have their {entity.name} in training. {how_many} {entity.count:,}"
        f" {plural(entity.name)} are in {sides}."
    )
    if folds.traits and not folds.traits.get("groups") and entity.declared and not folds.is_fixed:
        resolved = f"{folds.given_as} resolves to {folds.name}, which" if folds.given_as else folds.name
        message += f" {resolved} ignores groups."
    elif folds.traits.get("groups") and folds.watched and entity.declared and not entity.respelled:
        message += " The splitter gets other groups, or these in another order than the rows."
    where = "in one part" if folds.is_fixed else "on one side"
    fix = f"Keep each {entity.name} {where}, so that the score holds for unseen {plural(entity.name)}."
    if entity.respelled:
        message += " Some ids differ only in how they are spelled,"
        message += " which hides this from a group splitter."
        fix = f"Clean the ids first. {fix}"
    if inner:
        held = "the given groups" if inner.name == "group" else inner.name
        message += f" Holding out {held} is not enough: one {entity.name} has several, and they are alike."
        fix = FORWARD_OVER_KNOWN if facts.goes_forward else f"Group by {entity.name} instead of {held}."
    elif entity.like_test:
        message += f" The test rows have new {plural(entity.name)}."
    elif not entity.declared:
        message += f" It looks like an id: {entity.evidence}."
        fix = FORWARD_OVER_KNOWN if facts.goes_forward else f"{fix} {_options(data, entity)}"
    if entity.related:
        message += f" The same goes for {listing(entity.related)}."
    if entity.crossed:
        message += f" The rows also share their {entity.crossed.name}, if that will be new too."
    return Finding(
        "group-overlap",
        severity_of(facts, entity, overlap),
        message,
        fix,
        entity.columns + entity.related + (entity.crossed.columns if entity.crossed else []),
        overlap.evidence,
        covers=(
            "groups-unused",
            *(["copies"] if facts.structure.copies and facts.structure.copies.lies_within(entity) else []),
        ),
        subject=entity.subject,
    )


def _options(data: Dataset, entity: Entity) -> str:
    dismiss = f"if the model will only meet these same {plural(entity.name)}, pass {data.option('groups')}."
    if entity.pattern:
        return f"The recommended snippet cuts the id out of the text; {dismiss}"
    return f"Confirm it with {data.option('groups', entity.name)}; {dismiss}"
