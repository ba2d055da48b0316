"""Respells a recommendation in a script's own names, as the statement to put in the place of its split."""

import ast
import copy
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from cvaudit.checks.causes import SEARCHED_HERE
from cvaudit.model import Audit, Finding, Location, Recommendation, Setting
from cvaudit.recommend.snippet import NESTED, WHAT_DF_IS, tidy, unfreezing
from cvaudit.recommend.spelling import (
    Unspellable,
    all_rows,
    argument,
    bound_names,
    frame_with,
    renamed,
    spliced,
)
from cvaudit.static.source.reader import Source
from cvaudit.words import listing, numbered

_CROSS_VALIDATES = re.compile(r"cross_val\w+|\w+_curve|permutation_test_score")
_FITS = ("fit", "fit_transform", "fit_resample")
_LONGEST_LOOP = 25  # lines


class _Step(NamedTuple):
    """A step that the script fits on all rows, and that the paste fits on the training rows."""

    code: str
    title: str
    resamples: bool
    overwrites_at: int | None  # the line that replaces the raw rows by its output, and so has to go


Holder = Callable[[set[str], str], str | None]  # gives a frame that has these columns for the rows of that X


def in_script(
    audit: Audit, source: Source | None, in_code: Iterable[Finding] = (), holder: Holder | None = None
) -> Audit:
    """`in_code` are the linter's findings. Where the split cannot be respelled, the plain paste stays."""
    at = audit.location
    audit = audit if audit.recommendation.load else audit.advising(_explained)
    if not (at and source and (statement := source.statement(at.line, at.cell))):
        return audit
    if (call := _splitting_call(statement, at.line)) is None:
        return audit
    lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
    leaks = [
        finding.locations[0]
        for finding in (*audit.findings, *in_code)
        if finding.is_alarm and finding.subject.kind == "step" and finding.locations
        if any((p.path, p.cell) == (at.path, at.cell) and p.line in lines for p in finding.locations)
    ]
    script = _Script(source, at, statement, leaks, holder)
    if _name(call) == "train_test_split" and _only_steadies(audit) and not (leaks or audit.setting.mends):
        return audit  # one of its folds would be no steadier
    if _name(call) != "fit" or at.label == SEARCHED_HERE:
        return _respelled(audit, script, call)
    # The rows were parted by hand, so there is no call to replace: cross-validate on all of them.
    with suppress(Unspellable):
        arrays = [all_rows(each, script.earlier) for each in call.args[:2]]
        call = ast.Call(ast.Name("cross_val_score"), [getattr(call.func, "value", call.func), *arrays], [])
        return _respelled(audit, script._replace(is_added=True), call)
    return audit


def _only_steadies(audit: Audit) -> bool:
    faults = [finding for finding in audit.findings if finding.is_alarm and finding.fixable_by_splitter]
    return not audit.recommendation.unchanged and all(finding.cause == "one-hold-out" for finding in faults)


def _explained(advice: Recommendation) -> Recommendation:
    heading = "# Here model, X and y stand for your own, and df for the table that X came from"
    return replace(advice, paste=advice.paste and tidy(advice.paste, heading=heading))


def in_own_names(audit: Audit, call: ast.Call, taken: set[str]) -> Audit:
    """`call` is the `cross_val_score` that was audited, and `taken` holds the names around it."""
    return _respelled(audit, taken, call)


class _Script(NamedTuple):
    source: Source
    at: Location
    statement: ast.stmt
    leaks: list[Location]
    holder: Holder | None
    is_added: bool = False  # the paste follows the statement, and replaces nothing

    @property
    def earlier(self) -> list[ast.stmt]:
        """The simple statements before the split, in order."""
        found = [
            ((cell.number or 0, node.lineno), node)
            for cell in self.source.cells
            for top in cell.statements
            for node in ast.walk(top)
            if isinstance(node, ast.Assign | ast.Expr | ast.Delete)
        ]
        split = self.at.cell or 0, self.statement.lineno
        return [node for place, node in sorted(found, key=lambda pair: pair[0]) if place < split]


def _respelled(audit: Audit, around: _Script | set[str], call: ast.Call) -> Audit:
    def respell(advice: Recommendation) -> Recommendation:
        with suppress(Unspellable, RecursionError):
            return _Paste(audit, advice, around, copy.deepcopy(call)).advice()
        return advice

    return audit.advising(respell)


def _name(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _splitting_call(statement: ast.stmt, line: int) -> ast.Call | None:
    header = [node for node in ast.iter_child_nodes(statement) if not isinstance(node, ast.stmt)]
    calls = [node for part in header for node in ast.walk(part) if isinstance(node, ast.Call)]
    for pattern in (_CROSS_VALIDATES, "train_test_split", "split", "fit"):
        if named := [call for call in calls if re.fullmatch(pattern, _name(call))]:
            here = [call for call in named if call.lineno <= line <= (call.end_lineno or 0)]
            return (here or named)[0] if len(here) < 2 else None
    return None


class _Paste:
    def __init__(
        self, audit: Audit, advice: Recommendation, around: _Script | set[str], call: ast.Call
    ) -> None:
        self.audit, self.given, self.call = audit, advice, call
        self.setting: Setting = audit.setting
        self.script = around if isinstance(around, _Script) else None
        if isinstance(around, _Script):
            tops = [top for cell in around.source.cells for top in cell.statements]
            self.taken = bound_names(ast.Module(tops, []))
        else:
            self.taken = around
        self.is_cross_validation = bool(_CROSS_VALIDATES.fullmatch(_name(call)))
        first = int(self.is_cross_validation)
        self.X, self.y = argument(call, first, "X"), argument(call, first + 1, "y")
        if not self.X or any(isinstance(each, ast.Starred) for each in call.args):
            raise Unspellable
        self.steps = list(self._steps(self.script))[::-1] if self.script else []

    def advice(self) -> Recommendation:
        advice = self.given
        titles = listing(dict.fromkeys(step.title for step in self.steps))
        mends = listing(
            filter(None, [titles and f"fit {titles} on the training rows only", self.setting.mends])
        )
        if advice.unchanged and not mends:
            return replace(advice, paste=None)
        folds = [] if self._keeps_its_cv else self._folds()
        write = {"train_test_split": self._hold_out, "split": self._loop, "fit": self._search}
        before, call, after = write.get(_name(self.call), self._cross_validation)()
        paste = tidy(*folds, *before, self._statement(call), *after, heading=self._heading())
        reason = re.sub(f"{WHAT_DF_IS}.*? of X\\.", "", advice.reason)
        is_one_fold = _name(self.call) == "train_test_split" and not advice.unchanged
        return replace(advice, paste=paste, mends_code=mends, reason=reason, is_one_fold=is_one_fold)

    def _free(self, name: str) -> str:
        return self._free(f"{name}_") if name in self.taken else name

    @property
    def _keeps_its_cv(self) -> bool:
        """`cvaudit.audit` takes a column's name as groups, which `cross_val_score` does not."""
        needs_groups = self.given.groups is not None and not argument(self.call, None, "groups")
        return self.given.unchanged and bool(self.script or not needs_groups)

    @property
    def _has_groups(self) -> bool:
        """`groups = None` would overwrite a script's own groups, and a split by hand does without it."""
        is_idle = "groups" in self.taken or _name(self.call) in ("train_test_split", "split")
        return "\ngroups = None" not in f"\n{self.given.code}" or not is_idle

    def _folds(self) -> list[str]:
        """Return the lines that define cv and groups."""
        code = self.given.code or ""
        code = code if self._has_groups else re.sub(r"(?m)^groups = None\n?", "", code)
        code = re.sub(r"(?m)^cv = cv\b.*", "cv = given_cv", code)
        passed = {role: argument(self.call, None, role) for role in ("groups", "time", "cv")}
        passed["groups"] = argument(self.call, 2 if _name(self.call) == "split" else None, "groups")
        # Outside a script there is no frame to look in: a column that X lacks was passed as an array.
        arrays = {"groups": self.audit.groups[:1], "time": self.audit.time} if not self.script else {}
        for role in ("groups", "time"):
            code = code.replace(f"pd.Series({role})", f"pd.Series(given_{role})")
            for name in set(arrays.get(role, ())) - set(self.setting.columns):
                spelled = "|".join(re.escape(f"[{quoted}]") for quoted in (repr(name), f'"{name}"'))
                code = re.sub(rf"\bdf(?:{spelled})", f"given_{role}", code)
                code = re.sub(rf"\btable(?:{spelled})", f"pd.Series(given_{role})", code)
        tree = ast.parse(code)
        reads = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        own = bound_names(tree, imports=False) - {"cv", "groups", "model", "scoring", "params", NESTED}
        names = {name: self._free(name) for name in own} | {"X": self.X}
        names |= {f"given_{role}": given for role, given in passed.items()}
        lines: list[str] = []
        if "df" in reads:
            lines, names["df"] = self._frame([*self.audit.groups, *self.audit.time], code)
        if "y" in reads:
            names["y"] = self._labels()
        if any(not names[name] for name in reads & names.keys()):
            raise Unspellable
        return [*lines, renamed(code, names)]

    def _frame(self, columns: list[str], code: str) -> tuple[list[str], str]:
        """Return any lines that are needed first, and a frame with these columns for the rows of X."""
        needed = {name for name in columns if name in code} - set(self.setting.columns)
        if not self.script or (self.setting.columns and not needed):
            return [], self.X
        if self.script.holder:
            if (frame := self.script.holder({name for name in columns if name in code}, self.X)) is None:
                raise Unspellable
            name = frame if frame.isidentifier() else self._free("rows")
            return [f"{name} = {frame}"] * (name != frame), name
        return frame_with(needed, self.X, self.script.earlier, self.setting.is_indexed, self._free("rows"))

    def _labels(self) -> str:
        if self.y or not self.audit.target:
            return self.y or "None"
        target, spare = self.audit.target[0], "y" if "y" in self.taken else ""
        if target == "y" and spare:
            return spare
        lines, frame = self._frame([target], target)
        if lines and not spare:
            raise Unspellable
        return spare if lines else f"{frame}[{target!r}]"

    def _split(self) -> str:
        """Return the expression that gives the pairs of positions."""
        if not hasattr(self.given.cv, "split"):
            return "cv"
        labels = self._labels() if "Stratified" in type(self.given.cv).__name__ else self.y or "None"
        return f"cv.split({self.X}, {labels}{', groups' * self._has_groups})"

    def _steps(self, script: _Script) -> Iterator[_Step]:
        """Follow X back through the leaking steps, and leave the raw rows in its place."""
        if not (self.is_cross_validation or _name(self.call) == "train_test_split"):
            return
        leaky = {
            script.source.statement(at.line, at.cell) for at in script.leaks if at.path == script.at.path
        }
        fits = [call for node in filter(None, leaky) for call in ast.walk(node) if isinstance(call, ast.Call)]
        fitted = {
            ast.unparse(c.func.value) for c in fits if isinstance(c.func, ast.Attribute) and _name(c) in _FITS
        }
        fitted |= {ast.unparse(node.targets[0]) for node in leaky if isinstance(node, ast.Assign)}
        for node in reversed(script.earlier):
            if not isinstance(node, ast.Assign):
                continue
            target, value = node.targets[0], node.value
            outputs = [ast.unparse(each) for each in getattr(target, "elts", [target])]
            part = (
                target if isinstance(target, ast.Subscript) and ast.unparse(target.value) == self.X else None
            )
            if outputs[0] != self.X and not part:
                continue
            if not (isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute) and value.args):
                return
            step, raw = ast.unparse(value.func.value), argument(value, 0, "X")
            if (
                _name(value) not in ("transform", *_FITS[1:])
                or step not in fitted
                or (part and raw != outputs[0])
            ):
                return
            if isinstance(chained := value.func.value, ast.Call) and _name(chained) == "fit":
                step = ast.unparse(getattr(chained.func, "value", chained))
            title = step.partition("(")[0]
            if part:
                columns = ast.unparse(part.slice)
                step = f'make_column_transformer(({step}, list({columns})), remainder="passthrough")'
            self.X = self.X if part else raw
            if outputs[1:2] == [self.y]:
                self.y = argument(value, 1, "y")
            yield _Step(
                step, title, _name(value) == "fit_resample", node.lineno if raw == outputs[0] else None
            )
            if part:  # the transformer gives an array, in which an earlier step could not find its columns
                return

    def _imports(self) -> list[str]:
        needs_columns = any(step.code.startswith("make_column_transformer") for step in self.steps)
        return ["from sklearn.compose import make_column_transformer"] * needs_columns

    def _with(self, arguments: list[str], **keywords: str | None) -> str:
        """Return the call with other first arguments and keywords. The author's other ones stay."""
        replaced = {*keywords, *("estimator", "X", "y")[-len(arguments) :], "time"}
        rest = [ast.unparse(each) for each in self.call.args[len(arguments) :]]
        rest += [ast.unparse(each) for each in self.call.keywords if each.arg not in replaced]
        rest += [f"{name}={value}" for name, value in keywords.items() if value]
        return f"{ast.unparse(self.call.func)}({', '.join([*arguments, *rest])})"

    def _cross_validation(self) -> tuple[list[str], str, list[str]]:
        model = argument(self.call, 0, "estimator")
        lines, model = unfreezing(self.setting, model, self._free("pipeline"))
        if self.steps:
            home = "imblearn" if any(step.resamples for step in self.steps) else "sklearn"
            steps, model = ", ".join([*(step.code for step in self.steps), model]), self._free("pipeline")
            lines += [
                *self._imports(),
                f"from {home}.pipeline import make_pipeline",
                f"{model} = make_pipeline({steps})",
            ]
        if not self.script or self.script.is_added:
            lines.append("from sklearn.model_selection import cross_val_score")
        if model == "None":
            kind = "DummyClassifier" if self.audit.task == "classification" else "DummyRegressor"
            model = self._free("model")
            lines += [f"from sklearn.dummy import {kind}", f"{model} = {kind}()  # put your model here"]
        if f"def {NESTED}" in (self.given.code or "") and _name(self.call) == "cross_val_score":
            scoring = argument(self.call, None, "scoring")
            return lines, f"{NESTED}({model}{scoring and f', scoring={scoring}'})", []
        groups = "groups" if self._has_groups else None
        keywords: dict[str, str | None] = {} if self._keeps_its_cv else {"cv": "cv", "groups": groups}
        if self.setting.is_routed and keywords and self.given.groups is not None:
            others = argument(self.call, None, "params")
            keywords |= {"groups": None, "params": f'{others and f"{others} | "}{{"groups": groups}}'}
        arguments = [model, self.setting.without_leaks(self.X), self.y or "None"]
        return lines, self._with(arguments, **keywords), []

    def _hold_out(self) -> tuple[list[str], str, list[str]]:
        arrays = [self.setting.without_leaks(self.X), *filter(None, [self.y])]
        if self.given.unchanged:
            stratify = argument(self.call, None, "stratify")
            resampled = stratify and stratify == argument(self.call, 1, "y")
            lines, call = [], self._with(arrays, **({"stratify": self.y} if resampled else {}))
        else:
            arrays += map(ast.unparse, self.call.args[2:])
            fold = self._free("fold")
            # The last of forward folds has the most to train on.
            lines = ["from sklearn.utils import _safe_indexing", f"*_, {fold} = {self._split()}"]
            call = f"[_safe_indexing(part, rows) for part in [{', '.join(arrays)}] for rows in {fold}]"
        return lines, call, list(self._after_the_split()) if self.steps else []

    def _after_the_split(self) -> Iterator[str]:
        assert self.script
        targets = getattr(self.script.statement, "targets", [None])
        parts = [ast.unparse(part) for part in getattr(targets[0], "elts", ())]
        if len(parts) < 2 or (len(parts) < 4 and any(step.resamples for step in self.steps)):
            raise Unspellable
        (train, test), labels, name = parts[:2], parts[2:3], self._free("step")
        yield from self._imports()
        for step in self.steps:
            given = ", ".join([train, *labels])
            if step.resamples:
                yield f"{given} = {step.code}.fit_resample({given})"
                continue
            if not step.code.isidentifier():
                yield f"{name} = {step.code}"
            own = step.code if step.code.isidentifier() else name
            yield f"{train}, {test} = {own}.fit_transform({given}), {own}.transform({test})"

    def _loop(self) -> tuple[list[str], str, list[str]]:
        if self.given.unchanged or self.setting.mends:  # the loop takes its rows from X itself
            return self._in_place(self._with([self.X]) if self.given.unchanged else self._split())
        return [], self._split() if hasattr(self.given.cv, "split") else "iter(cv)", []

    def _in_place(self, call: str) -> tuple[list[str], str, list[str]]:
        if not self.X.isidentifier() or self.setting.frozen:
            raise Unspellable
        return [f"{self.X} = {self.setting.without_leaks(self.X)}"], call, []

    def _search(self) -> tuple[list[str], str, list[str]]:
        if self.setting.frozen or not isinstance(self.call.func, ast.Attribute):
            raise Unspellable
        arguments = [self.setting.without_leaks(self.X), self.y or "None"]
        if self.given.unchanged:
            return [], self._with(arguments), []
        search = ast.unparse(self.call.func.value)
        self.call.func = ast.parse(f"{search}.set_params(cv=cv).fit", mode="eval").body
        return [], self._with(arguments, groups=None if self.given.groups is None else "groups"), []

    def _statement(self, call: str) -> str:
        if not self.script or self.script.is_added:
            return f"{self._free('scores') if self.script else 'scores'} = {call}"
        if self._is_long:
            return f"{self._free('folds')} = list({call})"
        lines = self.script.source.lines(self.script.at.cell)
        return spliced(lines, self.script.statement, self.call, call)

    @property
    def _is_long(self) -> bool:
        node = self.script and self.script.statement
        return bool(node and hasattr(node, "body") and (node.end_lineno or 0) - node.lineno > _LONGEST_LOOP)

    def _heading(self) -> str:
        if not self.script:
            return ""
        node, at = self.script.statement, self.script.at
        lines = (
            f"line {node.lineno}"
            if node.lineno == node.end_lineno
            else f"lines {node.lineno}-{node.end_lineno}"
        )
        where = f" of cell {at.cell}" if at.cell else f" of {at.path}"
        if self.script.is_added:
            return f"# Add this after {lines}{where}, and report its scores"
        if self._is_long:
            return f"# Put this before line {node.lineno}{where}, and loop over {self._free('folds')}"
        gone = [step.overwrites_at for step in self.steps if step.overwrites_at]
        if gone and at.cell:
            return f"# In place of {lines}{where}. Delete what overwrites {self.X} with the step's output"
        return f"# In place of {lines}{where}" + (f"; delete {numbered('line', gone)} too" if gone else "")
