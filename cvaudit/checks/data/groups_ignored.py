from cvaudit.checks.data import Results
from cvaudit.data import Facts
from cvaudit.model import Finding, NotApplicable, Subject


def check(facts: Facts) -> Results:
    folds = facts.folds
    declared = [entity for entity in facts.entities if entity.declared]
    if not declared:
        yield NotApplicable("No groups were given.")
    found = [entity.name for entity in facts.entities if entity.columns and not entity.declared]
    instead = f": {found[0]} looks like it." if found else ", such as the patient or the customer."
    for entity in declared:
        if not entity.repeats:
            yield Finding(
                "groups-ignored",
                "note",
                f"Every row has its own {entity.name}, so grouping by it does nothing.",
                f"Give the column that several rows share{instead}",
                entity.columns,
                fixable_by_splitter=False,
            )
    repeated = [entity for entity in declared if entity.repeats]
    if not repeated or folds.groups is None or not folds.traits or folds.traits.get("groups"):
        return
    whole = all(facts.keeps_whole(entity) for entity in repeated)
    yield Finding(
        "groups-ignored",
        "note" if whole else "error",
        f"{folds.name} does not use the groups that it is given"
        + ("; these folds only happen to keep them whole." if whole else ", and its folds split them."),
        "Only a group splitter, such as GroupKFold, reads the groups.",
        repeated[0].columns,
        cause="groups-unused",
        subject=Subject("structure"),
    )
