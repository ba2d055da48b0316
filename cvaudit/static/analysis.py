"""Goes through a script and what it imports, and collects the facts that the rules judge."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from cvaudit.static.facts import CodeFacts
from cvaudit.static.flow import Exhausted, Flow
from cvaudit.static.holdouts import add_holdouts
from cvaudit.static.interpreter.calls import invoke
from cvaudit.static.interpreter.expressions import EXPRESSIONS
from cvaudit.static.interpreter.functions import call_unseen
from cvaudit.static.interpreter.modules import module_scope
from cvaudit.static.interpreter.statements import STATEMENTS
from cvaudit.static.source.project import Project
from cvaudit.static.source.reader import Source
from cvaudit.static.values import Class, Instance


def analyse(project: Project, *scripts: Source) -> CodeFacts:
    """Several scripts are taken to run one after another, and to share only the files that they save."""
    facts = CodeFacts()
    flow = Flow(facts, project, {**EXPRESSIONS, **STATEMENTS}, invoke)
    for source in scripts:
        follow(flow, source)
    add_holdouts(facts)
    return facts


def follow(flow: Flow, source: Source) -> bool:
    """Return whether all of the script was gone through."""
    flow.start(module_scope(flow, source, "__main__"), os.path.abspath(source.path))
    is_whole = True
    for cell, line, work in _tasks(flow, source):
        flow.cell = cell
        place = f"line {line} of cell {cell}" if cell else f"line {line}"
        try:
            work()
        except RecursionError:
            flow.give_up(f"The statement on {place} is nested too deeply to follow.")
            is_whole = False
        except Exhausted:
            flow.give_up(f"The analysis reached its limit on work, and stopped at {place}.")
            return False
    return is_whole


def _tasks(flow: Flow, source: Source) -> Iterator[tuple[int, int, Callable[[], object]]]:
    """Yield each top-level statement, then each function that none of them called, with its cell and line."""
    for cell in source.cells:
        for statement in cell.statements:
            yield cell.number or 0, statement.lineno, partial(flow.execute, [statement])
    instances: dict[Class, Instance] = {}
    for function in flow.functions:  # the list grows as nested functions are met
        if function.node not in flow.called and function.scope.path == source.path:
            yield function.cell, function.node.lineno, partial(call_unseen, flow, function, instances)
