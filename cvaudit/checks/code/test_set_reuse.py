from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from cvaudit.checks.code._shared import has_test_part, is_called_a_score, searches_behind, settings_of
from cvaudit.model import Finding, Severity, Subject
from cvaudit.static.facts import Choice, CodeFacts, Evaluation, Site, spell
from cvaudit.static.marks import taints
from cvaudit.static.rows import ROLE, Rows, held_out_side, share, sides_of

_MOST_LATER = 200  # evaluations to look through after a choice


def check(facts: CodeFacts) -> Iterator[Finding]:
    by_rows: dict[Rows, list[Evaluation]] = defaultdict(list)
    for evaluation in facts.judged:
        if not facts.comes_from_caller(evaluation.sample.rows) or _is_fold(evaluation):
            by_rows[evaluation.sample.rows].append(evaluation)
    judges = sorted(
        (each[-1] for each in by_rows.values() if not each[-1].watched), key=lambda each: -each.serial
    )
    choosing = {choice.evaluation.sample.rows for choice in facts.choices}
    reported: set[object] = set()
    for choice in [*facts.choices, *_choices_by_eye(facts.judged), *_saved_checkpoints(facts)]:
        chooser = choice.evaluation
        rows = chooser.sample.rows
        key = choice.site if choice.score is None and chooser.watched else (choice.what, rows)
        if key in reported or choice.site in reported or not chooser.is_judged or rows not in by_rows:
            continue
        is_test = facts.role_of(rows) == "test"
        if any(_judges(facts, each, choice, is_test, choosing) for each in judges[:_MOST_LATER]):
            continue
        final = _final_score(choice, by_rows[rows])
        if is_test and _keeps_the_winner(facts, choice) and not _is_between_folds(choice):
            final = final or chooser.scored  # whatever is done with the winner, its test score is spent
        if final is None or (not is_test and _keeps_a_test_part(facts, choice)):
            continue
        reported |= {key, choice.site}
        yield _finding(facts, choice, final)
    yield from _searched_before_the_split(facts, reported)
    yield from _columns_chosen(facts)


def _columns_chosen(facts: CodeFacts) -> Iterator[Finding]:
    pairs = [
        (taint, each)
        for each in facts.judged
        if each.scored
        for taint in taints(each.sample.origins, "ranking")
    ]
    for taint, scored in {
        taint: each.scored for taint, each in pairs if taint.seen == each.sample.rows and taint.reads_labels
    }.items():
        yield Finding(
            "test-set-reuse",
            "warning",
            f"The {taint.name} on the held-out rows chooses the columns, and those rows then give the score.",
            "Rank the columns on a validation part of the training rows, or by cross-validating them.",
            evidence={"chooses": "the columns"},
            locations=[facts.at(taint.site, "chosen here"), facts.at(scored or taint.site, "scored here")],
        )


def _finding(facts: CodeFacts, choice: Choice, final: Site) -> Finding:
    held = spell(
        choice.evaluation.sample.node if not choice.evaluation.is_network else None, "The held-out part"
    )
    training = choice.evaluation.training
    rest = spell(training.sample.node if training and training.model else None, "the training rows")
    is_only_logged = (
        choice.loop
        and choice.loop.is_search
        and final == choice.shown
        and not is_called_a_score(facts, final)
    )
    is_test = facts.role_of(choice.evaluation.sample.rows) == "test"
    severity: Severity = "note" if choice.in_trial or (is_only_logged and not is_test) else "warning"
    harm = "the score that ranks the trial" if choice.in_trial else "the final score"
    return Finding(
        "test-set-reuse",
        severity,
        f"{held} chooses {choice.what} and also gives {harm}, which is therefore too good.",
        f"Choose on a validation part of {rest}, or by cross-validating it. Score the choice once.",
        evidence={"chooses": choice.what},
        locations=[facts.at(choice.site, "chosen here"), facts.at(final, "scored here")][
            : 1 + (final != choice.site)
        ],
        subject=Subject("tuning"),
    )


def _keeps_the_winner(facts: CodeFacts, choice: Choice) -> bool:
    chooser = choice.evaluation
    if choice.score:
        return choice.is_kept
    # A network's log is its report, unless it goes on to predict a submission.
    is_submitted = any(
        each.training is (chooser.training and chooser.training.sample) for each in facts.submissions
    )
    return chooser.watched and chooser.is_network and not is_submitted


def _is_fold(evaluation: Evaluation) -> bool:
    side = held_out_side(evaluation.sample.rows)
    return bool(side and side.split and side.split.kind == "folds")


def _judges(facts: CodeFacts, other: Evaluation, choice: Choice, is_test: bool, choosing: set[Rows]) -> bool:
    """Whether other rows give the score of what was chosen."""
    chooser, rows = choice.evaluation, other.sample.rows
    if share(chooser.sample.rows, rows):
        return False
    is_related = (
        not chooser.training
        or not other.training
        or share(chooser.training.sample.rows, other.training.sample.rows)
    )
    is_alongside = choice.loop in other.loops
    if is_test:
        is_fresh = rows not in choosing and facts.role_of(rows) not in ("train", "validation")
        # Test files that are loaded a second time, in another way, are no new rows.
        is_cut = any(side.axis != ROLE for side in (*sides_of(chooser.sample.rows), *sides_of(rows)))
        is_fresh &= is_cut or not isinstance(rows[0].table, int)
        return is_related and is_fresh and other.serial > chooser.serial and not is_alongside
    return (is_related or facts.role_of(rows) == "test") and (other.serial > chooser.serial or is_alongside)


def _keeps_a_test_part(facts: CodeFacts, choice: Choice) -> bool:
    """Whether a test part is set aside for a score that is out of sight."""
    chooser = choice.evaluation
    used = (*chooser.sample.rows, *(chooser.training.sample.rows if chooser.training else ()))
    if chooser.is_network and not chooser.watched:
        return has_test_part(facts, used)
    return any(
        named.role == "test" and held_out_side(rows) and not share(rows, used)
        for rows, named in facts.named.items()
    )


def _choices_by_eye(judged: list[Evaluation]) -> Iterator[Choice]:
    """A loop tries settings, and the user copies the best of them into the next cell."""
    for evaluation in judged:
        loop = evaluation.training and evaluation.training.estimator.tuned_in
        if loop and evaluation.scored and not evaluation.watched:
            choice = Choice(evaluation.scored, "the best of several models", evaluation)
            choice.loop = loop
            yield choice


def _saved_checkpoints(facts: CodeFacts) -> Iterator[Choice]:
    """A checkpoint that is never loaded is still the result, unless the last weights are scored."""
    used = {each.training for each in facts.evaluations if not each.watched}
    yield from (each.checkpoint for each in facts.trainings if each.checkpoint and each not in used)


def _is_between_folds(choice: Choice) -> bool:
    """Whether the candidates were scored on different rows, or each on all the folds."""
    side = held_out_side(choice.evaluation.sample.rows)
    if not side or not side.split or not choice.loop:
        return False
    loops = choice.evaluation.loops
    around = (
        [loop for loop in loops[loops.index(choice.loop) :] if loop.folds] if choice.loop in loops else []
    )
    return choice.loop in side.split.loops or bool(around)


def _final_score(choice: Choice, on_same_rows: list[Evaluation]) -> Site | None:
    chooser = choice.evaluation
    start = bisect_left(on_same_rows, chooser.serial, key=lambda each: each.serial)
    scored = [each for each in on_same_rows[start : start + _MOST_LATER] if each.scored and not each.watched]
    if chooser.watched:
        return next((each.scored for each in scored if each.training is chooser.training), choice.shown)
    if _is_between_folds(choice):
        is_luckiest = choice.loop and (choice.loop.folds or choice.is_kept)
        is_best_fold = is_luckiest and choice.score and not choice.score.is_averaged
        return choice.shown if is_best_fold else None
    for later in scored:
        if choice in later.choices:
            return later.choices[choice]
        if later is not chooser and _is_the_winner(choice, later):
            return later.scored
    last = chooser.last_score
    if choice.what == "the threshold" and choice.by_comparison and last and last.loops == chooser.loops:
        return last.site
    return choice.shown


def _is_the_winner(choice: Choice, later: Evaluation) -> bool:
    chooser, loop = choice.evaluation, choice.loop
    if choice.what == "the threshold" or not chooser.training or not later.training or not loop:
        return False
    if loop in later.loops or later.training.estimator.tuned_in not in (None, loop):
        return False
    if choice.score and not choice.is_kept:  # a mere maximum, unless it went on to give the settings
        return choice in settings_of(later.training.estimator)
    was_kept = loop in later.training.loops and (choice.is_kept or not later.is_network)
    return was_kept or (
        not later.is_network and later.training.estimator.name == chooser.training.estimator.name
    )


def _searched_before_the_split(facts: CodeFacts, reported: set[object]) -> Iterator[Finding]:
    for evaluation in facts.judged:
        if not evaluation.training or not evaluation.scored:
            continue
        for search in searches_behind(evaluation.training.estimator):
            if search.site not in reported and share(search.sample.rows, evaluation.sample.rows):
                reported.add(search.site)
                held = spell(evaluation.sample.node, "the held-out rows")
                yield Finding(
                    "test-set-reuse",
                    "warning",
                    f"The search has seen {held}, so they choose the settings and then give the score.",
                    "Split first, and search on the training part alone.",
                    evidence={"chooses": "the settings of the model"},
                    locations=[
                        facts.at(search.site, "searched here"),
                        facts.at(evaluation.scored, "scored here"),
                    ],
                )
