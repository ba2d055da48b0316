from cvaudit.checks.data import NO_FOLDS, RESAMPLED, Results
from cvaudit.checks.data._overlap import count_overlap
from cvaudit.data import Facts
from cvaudit.infer.copies import copied_into_test
from cvaudit.model import Finding, NotApplicable
from cvaudit.words import count, percent

_MATTERS = 0.01  # of the rows that are scored


def check(facts: Facts) -> Results:
    data = facts.data
    if not facts.folds.usable:
        yield NO_FOLDS
    elif facts.was_resampled:
        yield RESAMPLED
    elif doubt := facts.structure.doubt():
        yield doubt
    elif (copies := facts.structure.copies) and not facts.keeps_whole(copies):
        overlap = count_overlap(facts, copies)
        kind = "a near copy" if "near" in copies.name else "a copy"
        example = data.name_rows(
            (copies.codes == copies.codes[max(facts.shared_rows(copies), key=len)[0]]).nonzero()[0]
        )
        yield Finding(
            "duplicate-overlap",
            "warning" if copies in facts.entities and overlap.share >= _MATTERS else "note",
            f"{overlap.opening} have {kind} in training, as {example} do: {copies.evidence}.",
            "Remove the copies before splitting, or keep each row and its copies on one side."
            " Oversample or augment inside the training part only.",
            evidence=overlap.evidence,
            cause="copies",
            subject=copies.subject,
        )
    if data.test is not None and (copied := data.once(copied_into_test)):
        share = copied / len(data.test)
        yield Finding(
            "duplicate-overlap",
            "warning" if share >= _MATTERS else "note",
            f"The test rows hold {count(copied, 'copy', 'copies')} of training rows ({percent(share)}),"
            " exact or near, which chance does not explain.",
            "Remove them from one of the two, or the final score is partly a training score.",
            evidence={"test_rows": len(data.test), "copied_test_rows": copied, "share": share},
            fixable_by_splitter=False,
        )
    if data.files:
        yield from data.files.doubts
    elif not data.features and data.table.names:
        yield NotApplicable("There are no features to compare.")
