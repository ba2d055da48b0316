"""Goes through a file once, and collects the facts that the rules judge."""

from collections.abc import Callable, Iterator
from functools import partial

from cvaudit.static.facts import CodeFacts
from cvaudit.static.flow import Exhausted, Flow
from cvaudit.static.holdouts import add_holdouts
from cvaudit.static.interpreter.calls import invoke
from cvaudit.static.interpreter.expressions import EXPRESSIONS
from cvaudit.static.interpreter.functions import call_unseen
from cvaudit.static.interpreter.statements import STATEMENTS
from cvaudit.static.source.reader import Source, may_hold_models
from cvaudit.static.values import Class, Instance


def analyse(source: Source) -> CodeFacts:
    facts = CodeFacts(source)
    if not any(may_hold_models(cell.text) for cell in source.cells):
        return facts
    flow = Flow(facts, {**EXPRESSIONS, **STATEMENTS}, invoke)
    for cell, line, work in _tasks(flow, source):
        flow.cell = cell
        place = f"line {line} of cell {cell}" if cell else f"line {line}"
        try:
            work()
        except RecursionError:
            flow.give_up(f"The statement on {place} is nested too deeply to follow.")
        except Exhausted:
            flow.give_up(f"The analysis reached its limit on work, and stopped at {place}.")
            break
    add_holdouts(facts)
    return facts


def _tasks(flow: Flow, source: Source) -> Iterator[tuple[int, int, Callable[[], object]]]:
    """Yield each top-level statement, then each function that none of them called, with its cell and line."""
    for cell in source.cells:
        for statement in cell.statements:
            yield cell.number or 0, statement.lineno, partial(flow.execute, [statement])
    instances: dict[Class, Instance] = {}
    for function in flow.functions:  # the list grows as nested functions are met
        if function.node not in flow.called:
            yield function.cell, function.node.lineno, partial(call_unseen, flow, function, instances)
