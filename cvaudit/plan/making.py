"""Goes through a script and what it imports, and writes its plan."""

import os
from collections.abc import Sequence

from cvaudit.plan.calls import invoke
from cvaudit.plan.expressions import EXPRESSIONS
from cvaudit.plan.finding import Finder
from cvaudit.plan.planner import Peek, Planner
from cvaudit.plan.statements import STATEMENTS
from cvaudit.plan.steps import Plan
from cvaudit.static.analysis import follow
from cvaudit.static.source.project import Project
from cvaudit.static.source.reader import Source


def make_plan(project: Project, script: Source, named: Sequence[str], peek: Peek) -> Plan:
    """`named` are tables that stand for those which the script reads."""
    code = "\n".join(cell.text for cell in script.cells)
    finder = Finder(project, os.path.abspath(script.path), named, code)
    flow = Planner(finder, peek, {**EXPRESSIONS, **STATEMENTS}, invoke)
    if not follow(flow, script):
        flow.plan.stopped_at = flow.here
    flow.plan.by_their_names = flow.parts.uses()
    return flow.plan
