"""Respells a recommendation in a script's own names, as the statement to put in the place of its split."""

import ast
import re
from dataclasses import replace

from cvaudit.model import Audit, Recommendation, Setting
from cvaudit.recommend.leaking_steps import LeakingStep, after_a_hold_out, in_a_pipeline, traced_back
from cvaudit.recommend.snippet import NESTED, WHAT_DF_IS, tidy, unfreezing
from cvaudit.recommend.spelling import Unspellable, argument, bound_names, called_name, frame_with, renamed
from cvaudit.recommend.split_site import SplitSite, taking
from cvaudit.words import listing, numbered

CROSS_VALIDATES = re.compile(r"cross_val\w+|\w+_curve|permutation_test_score")
_SAFE_INDEXING = "from sklearn.utils import _safe_indexing"


class Paste:
    def __init__(
        self, audit: Audit, advice: Recommendation, around: SplitSite | set[str], call: ast.Call
    ) -> None:
        self.audit, self.given, self.call = audit, advice, call
        self.setting: Setting = audit.setting
        self.site = around if isinstance(around, SplitSite) else None
        if isinstance(around, SplitSite):
            tops = [top for cell in around.source.cells for top in cell.statements]
            self.taken = bound_names(ast.Module(tops, []))
        else:
            self.taken = around
        first = int(bool(CROSS_VALIDATES.fullmatch(called_name(call))))
        self.X, self.y = argument(call, first, "X"), argument(call, first + 1, "y")
        if not self.X or any(isinstance(each, ast.Starred) for each in call.args):
            raise Unspellable
        self.steps: list[LeakingStep] = []
        if self.site and not self.site.cuts and called_name(call) not in ("split", "fit"):
            self.steps, self.X, self.y = traced_back(self.site, self.X, self.y)
        if self.site and self.site.holders:
            leaking = self.site.holders.droppable(self.setting.leaking, len(self.steps))
            self.setting = self.setting._replace(leaking=leaking)
        # The rest of the script keeps what it has under these names.
        used = self.site.names_used_elsewhere if self.site else set()
        self.cv, self.groups = (self._free(name) if name in used else name for name in ("cv", "groups"))

    def advice(self) -> Recommendation:
        advice = self.given
        titles = listing(dict.fromkeys(step.title for step in self.steps))
        mends = listing(
            filter(None, [titles and f"fit {titles} on the training rows only", self.setting.mends])
        )
        if advice.unchanged and not mends:
            return replace(advice, paste=None, mends_code="")
        folds = [] if self._keeps_its_cv else self._folds()
        if self.site and self.site.cuts:
            lines, mends = self._parts(self.site), ""
        else:
            write = {"train_test_split": self._hold_out, "split": self._loop, "fit": self._search}
            before, call, after = write.get(called_name(self.call), self._cross_validation)()
            lines = [*before, self._statement(call), *after]
        paste = tidy(*folds, *lines, heading=self._heading())
        reason = re.sub(f"{WHAT_DF_IS}.*? of X\\.", "", advice.reason)
        is_one_fold = called_name(self.call) == "train_test_split" and not advice.unchanged
        return replace(advice, paste=paste, mends_code=mends, reason=reason, is_one_fold=is_one_fold)

    def _free(self, name: str) -> str:
        return self._free(f"{name}_") if name in self.taken else name

    @property
    def _keeps_its_cv(self) -> bool:
        """`cvaudit.audit` takes a column's name as groups, which `cross_val_score` does not."""
        needs_groups = self.given.groups is not None and not argument(self.call, None, "groups")
        return self.given.unchanged and bool(self.site or not needs_groups)

    @property
    def _has_groups(self) -> bool:
        """`groups = None` would overwrite a script's own groups, and a split by hand does without it."""
        is_idle = "groups" in self.taken or called_name(self.call) in ("train_test_split", "split")
        return "\ngroups = None" not in f"\n{self.given.code}" or not is_idle

    def _folds(self) -> list[str]:
        """Return the lines that define cv and groups."""
        code = self.given.code or ""
        code = code if self._has_groups else re.sub(r"(?m)^groups = None\n?", "", code)
        code = re.sub(r"(?m)^cv = cv\b.*", "cv = given_cv", code)
        passed = {role: argument(self.call, None, role) for role in ("groups", "time", "cv")}
        passed["groups"] = argument(self.call, 2 if called_name(self.call) == "split" else None, "groups")
        # Outside a script there is no frame to look in: a column that X lacks was passed as an array.
        arrays = {"groups": self.audit.groups[:1], "time": self.audit.time} if not self.site else {}
        for role in ("groups", "time"):
            code = code.replace(f"pd.Series({role})", f"pd.Series(given_{role})")
            for name in set(arrays.get(role, ())) - set(self.setting.columns):
                spelled = "|".join(re.escape(f"[{quoted}]") for quoted in (repr(name), f'"{name}"'))
                code = re.sub(rf"\bdf(?:{spelled})", f"given_{role}", code)
                code = re.sub(rf"\btable(?:{spelled})", f"pd.Series(given_{role})", code)
        tree = ast.parse(code)
        reads = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        own = bound_names(tree, imports=False) - {"cv", "groups", "model", "scoring", "params", NESTED}
        names = {name: self._free(name) for name in own} | {"X": self.X, "cv": self.cv, "groups": self.groups}
        names |= {f"given_{role}": given for role, given in passed.items()}
        lines: list[str] = []
        if "df" in reads:
            lines, names["df"] = self._frame([*self.audit.groups, *self.audit.time], code)
        if self.site and self.site.holders and (uses := set(re.findall(r"\bX[\[.]|\(X\)", code))):
            names["X"] = self.site.holders.features(self.X, by_name=uses != {"(X)"}) or ""
        if "y" in reads:
            names["y"] = self._labels()
        if any(not names[name] for name in reads & names.keys()):
            raise Unspellable
        return [*lines, renamed(code, names)]

    def _frame(self, columns: list[str], code: str) -> tuple[list[str], str]:
        """Return any lines that are needed first, and a frame with these columns for the rows of X."""
        needed = {name for name in columns if name in code} - set(self.setting.columns)
        if not self.site or (self.setting.columns and not needed):
            return [], self.X
        if self.site.holders:
            if (
                frame := self.site.holders.having({name for name in columns if name in code}, self.X)
            ) is None:
                raise Unspellable
            name = frame if frame.isidentifier() else self._free("rows")
            return [f"{name} = {frame}"] * (name != frame), name
        return frame_with(needed, self.X, self.site.earlier, self.setting.is_indexed, self._free("rows"))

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
            return self.cv
        labels = self._labels() if "Stratified" in type(self.given.cv).__name__ else self.y or "None"
        return f"{self.cv}.split({self.X}, {labels}{f', {self.groups}' * self._has_groups})"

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
            lines += in_a_pipeline(self.steps, model, self._free("pipeline"))
            model = self._free("pipeline")
        if not self.site or self.site.is_added:
            lines.append("from sklearn.model_selection import cross_val_score")
        if model == "None":
            kind = "DummyClassifier" if self.audit.task == "classification" else "DummyRegressor"
            model = self._free("model")
            lines += [f"from sklearn.dummy import {kind}", f"{model} = {kind}()  # put your model here"]
        if f"def {NESTED}" in (self.given.code or "") and called_name(self.call) == "cross_val_score":
            scoring = argument(self.call, None, "scoring")
            return lines, f"{NESTED}({model}{scoring and f', scoring={scoring}'})", []
        groups = self.groups if self._has_groups else None
        keywords: dict[str, str | None] = {} if self._keeps_its_cv else {"cv": self.cv, "groups": groups}
        if self.setting.is_routed and keywords and self.given.groups is not None:
            others = argument(self.call, None, "params")
            keywords |= {"groups": None, "params": f'{others and f"{others} | "}{{"groups": {self.groups}}}'}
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
            lines = [_SAFE_INDEXING, f"*_, {fold} = {self._split()}"]
            call = f"[_safe_indexing(part, rows) for part in [{', '.join(arrays)}] for rows in {fold}]"
        if self.site and self.steps:
            return lines, call, list(after_a_hold_out(self.steps, self.site.statement, self._free("step")))
        return lines, call, []

    def _parts(self, site: SplitSite) -> list[str]:
        """Return the script's own cuts, with the rows of the last fold."""
        sides = self._free("train_rows"), self._free("test_rows")
        lines = site.rewritten({part: taking(cut, part, sides[cut.side]) for cut, part in site.cuts})
        imports = [_SAFE_INDEXING] * ("_safe_indexing(" in lines)
        return [*imports, f"*_, ({', '.join(sides)}) = {self._split()}", lines]

    def _loop(self) -> tuple[list[str], str, list[str]]:
        if self.given.unchanged or self.setting.mends:  # the loop takes its rows from X itself
            return self._in_place(self._with([self.X]) if self.given.unchanged else self._split())
        return [], self._split() if hasattr(self.given.cv, "split") else f"iter({self.cv})", []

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
        if isinstance(search := self.call.func.value, ast.Call) and called_name(search).endswith("CV"):
            others = [each for each in search.keywords if each.arg != "cv"]
            search.keywords = [*others, ast.keyword("cv", ast.Name(self.cv))]
        else:
            self.call.func = ast.parse(
                f"{ast.unparse(search)}.set_params(cv={self.cv}).fit", mode="eval"
            ).body
        return [], self._with(arguments, groups=None if self.given.groups is None else self.groups), []

    def _statement(self, call: str) -> str:
        if not self.site or self.site.is_added:
            return f"{self._free('scores') if self.site else 'scores'} = {call}"
        if self.site.is_long_loop:
            return f"{self._free('folds')} = list({call})"
        return self.site.rewritten({self.call: call})

    def _heading(self) -> str:
        if not self.site:
            return ""
        first, last, at = self.site.lines[0], self.site.lines[-1], self.site.at
        lines = f"line {first}" if first == last else f"lines {first}-{last}"
        where = f" of cell {at.cell}" if at.cell else f" of {at.path}"
        if self.site.is_added:
            return f"# Add this after {lines}{where}, and report its scores"
        if self.site.is_long_loop:
            return f"# Put this before line {first}{where}, and loop over {self._free('folds')}"
        gone = [step.overwrites_at for step in self.steps if step.overwrites_at]
        if gone and at.cell:
            return f"# In place of {lines}{where}. Delete what overwrites {self.X} with the step's output"
        return f"# In place of {lines}{where}" + (f"; delete {numbered('line', gone)} too" if gone else "")
