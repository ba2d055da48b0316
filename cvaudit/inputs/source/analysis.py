"""Goes through a file once, and collects the facts that the rules judge."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from cvaudit.inputs.source.calls import invoke
from cvaudit.inputs.source.expressions import EXPRESSIONS
from cvaudit.inputs.source.facts import CodeFacts
from cvaudit.inputs.source.flow import Flow
from cvaudit.inputs.source.functions import call_unseen
from cvaudit.inputs.source.holdouts import find_holdouts, find_submissions
from cvaudit.inputs.source.reader import Source
from cvaudit.inputs.source.statements import STATEMENTS
from cvaudit.inputs.source.values import Class, Instance

# Every finding involves a split or a model, and so one of these words. Most files have none.
_WORDS = re.compile(
    r"fit(?:_\w+)?\s*\(|predict|cross_val|_test_split|random_split|_curve|test_score|Fold|ShuffleSplit"
    r"|forward|xgb|lgb|lightgbm|catboost|Sequential|sklearn"
)


def analyse(source: Source) -> CodeFacts:
    facts = CodeFacts(source)
    if not any(_WORDS.search(cell.text) for cell in source.cells):
        return facts
    flow = Flow(facts, {**EXPRESSIONS, **STATEMENTS}, invoke)
    for cell in source.cells:
        flow.cell = cell.number or 0
        for statement in cell.statements:
            with _within_depth(flow, statement.lineno):
                flow.execute([statement])
    instances: dict[Class, Instance] = {}
    for function in flow.functions:  # the list grows as nested functions are met
        if function.node not in flow.called:
            flow.cell = function.cell
            with _within_depth(flow, function.node.lineno):
                call_unseen(flow, function, instances)
    facts.holdouts, facts.submissions = find_holdouts(facts), find_submissions(facts)
    return facts


@contextmanager
def _within_depth(flow: Flow, line: int) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        place = f"line {line}" + (f" of cell {flow.cell}" if flow.cell else "")
        flow.give_up(f"The statement on {place} is nested too deeply to follow.")
