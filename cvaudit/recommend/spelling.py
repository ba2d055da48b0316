"""Small edits of Python source, for putting a snippet into a script."""

import ast
import copy
import re

# What leaves a frame with all of its columns. `drop` and `[...]` are judged by their arguments.
_KEEPS_COLUMNS = re.compile(
    r"copy|assign|sample|sort_\w+|reset_index|dropna|drop_duplicates|fillna|query|head|tail|merge|join"
    r"|astype|replace|rename|shuffle|concat|filter|with_columns|sort|drop_nulls"
)
_KEEPS_ROWS = re.compile(
    r"list|copy|assign|drop|fillna|astype|replace|rename|get_dummies|select\w*|to_numpy|\w*transform"
)
_MASKS = re.compile(r"mask|idx|index$|rows|keep|\.(is|not)(in|na|null)$|between|duplicated|contains|with$")


class Unspellable(Exception):
    """The script does not show the names that the snippet needs."""


def argument(call: ast.Call, position: int | None, keyword: str) -> str:
    """Return an argument's source, fit to stand before a dot; nothing if the call lacks it."""
    named = (each.value for each in call.keywords if each.arg == keyword)
    node = call.args[position] if position is not None and position < len(call.args) else next(named, None)
    if node is None:
        return ""
    needs_brackets = isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare | ast.UnaryOp | ast.IfExp)
    return f"({ast.unparse(node)})" if needs_brackets else ast.unparse(node)


def bound_names(tree: ast.AST, imports: bool = True) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif imports and isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        elif imports and isinstance(node, ast.arg | ast.FunctionDef | ast.ClassDef):
            names.add(node.arg if isinstance(node, ast.arg) else node.name)
    return names


def renamed(code: str, names: dict[str, str]) -> str:
    lines = [line.encode() for line in code.split("\n")]  # the tree counts in bytes
    found = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name) and node.id in names]
    for node in sorted(found, key=lambda node: -node.col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = (
            line[: node.col_offset] + names[node.id].encode() + line[node.end_col_offset :]
        )
    return b"\n".join(lines).decode()


def frame_with(
    columns: set[str], X: str, earlier: list[ast.stmt], is_indexed: bool, spare: str
) -> tuple[list[str], str]:
    """Return the last frame on the way to X that had these columns, and any lines that make it again."""
    chain = _chain(X, earlier)
    whole = next((n for n, (_, value) in enumerate(chain) if n and not _keeps(value, columns)), len(chain))
    name, later = chain[whole - 1][0], chain[whole:]
    if len(chain) == 1:  # it was handed in, and only an argument that is no bare name shows the frame
        raise Unspellable
    is_lost = name in (target for target, _ in later) or any(_removes(s, name, columns) for s in earlier)
    lines = []
    if is_lost:
        sources = [{source: spare} for source, _ in chain]
        made = zip(chain[:whole], [{}, *sources], strict=False)
        lines, name = [f"{spare} = {renamed(ast.unparse(value), names)}" for (_, value), names in made], spare
    calls = [
        called_name(node) for _, value in later for node in ast.walk(value) if isinstance(node, ast.Call)
    ]
    indexes = (n.slice for _, value in later for n in ast.walk(value) if isinstance(n, ast.Subscript))
    masks = any(map(_picks_rows, indexes))
    moved = masks or any(not (_KEEPS_ROWS.fullmatch(call) or call[:1].isupper()) for call in calls)
    moved |= is_lost and any("inplace=True" in ast.unparse(statement) for statement in earlier)
    if moved and is_indexed and "reset_index" in calls:  # the index no longer says which rows these were
        raise Unspellable
    return lines, f"{name}.loc[{X}.index]" if moved and is_indexed else name


def all_rows(node: ast.expr, earlier: list[ast.stmt]) -> ast.expr:
    """Return what a part was cut from: `df[features]` for `train[features]`, after `train = df[:500]`."""

    def uncut(node: ast.expr, assigned: list[tuple[str, ast.expr]]) -> ast.expr | None:
        if isinstance(node, ast.Name):
            last = next((n for n in reversed(range(len(assigned))) if assigned[n][0] == node.id), None)
            return None if last is None else uncut(assigned[last][1], assigned[:last])
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Tuple):
            if isinstance(node.value, ast.Attribute) and node.value.attr in ("loc", "iloc"):
                return node.value.value
            if _picks_rows(node.slice):
                return node.value
        if isinstance(node, ast.Subscript | ast.Attribute) or (
            isinstance(node, ast.Call) and _is_method(node)
        ):
            field, outer = "func" if isinstance(node, ast.Call) else "value", copy.copy(node)
            setattr(outer, field, inner := uncut(getattr(node, field), assigned))
            return inner and outer
        return None

    if (whole := uncut(node, [pair for statement in earlier for pair in _assignments(statement)])) is None:
        raise Unspellable
    return whole


def _chain(X: str, earlier: list[ast.stmt]) -> list[tuple[str, ast.expr]]:
    """Return the assignments that lead from the first frame to X, as names and values."""
    value = ast.parse(X, mode="eval").body
    chain: list[tuple[str, ast.expr]] = [(X, value)]
    assigned = [pair for statement in earlier for pair in _assignments(statement)]
    while name := _input(value):
        position = next((n for n in reversed(range(len(assigned))) if assigned[n][0] == name), None)
        if position is None:  # a parameter, say
            return [(name, ast.Name(name)), *chain] if name != X else chain
        value, assigned = assigned[position][1], assigned[:position]
        chain.insert(0, (name, value))
    return chain


def _assignments(statement: ast.stmt) -> list[tuple[str, ast.expr]]:
    if not isinstance(statement, ast.Assign):
        return []
    target, value = statement.targets[0], statement.value
    pairs = [(target, value)]
    if isinstance(target, ast.Tuple):
        values = value.elts if isinstance(value, ast.Tuple) else [value] * len(target.elts)
        pairs = list(zip(target.elts, values, strict=False))
    return [(name.id, each) for name, each in pairs if isinstance(name, ast.Name)]


def _input(node: ast.expr) -> str:
    """Return the name of the table that an expression starts from; nothing for a read call."""
    if isinstance(node, ast.Call):
        if re.search("read|load|fetch|^DataFrame$|^concat$|^merge$", called_name(node)) and not _is_method(
            node
        ):
            return ""
        return _input(node.func) if _is_method(node) else _input(node.args[0]) if node.args else ""
    if isinstance(node, ast.Attribute | ast.Subscript):
        return _input(node.value)
    return node.id if isinstance(node, ast.Name) else ""


def called_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _is_method(call: ast.Call) -> bool:
    """Whether the table is what stands before the dot, and no module or transformer."""
    if not isinstance(call.func, ast.Attribute) or call.func.attr.endswith(("transform", "resample")):
        return False
    return getattr(call.func.value, "id", "") not in ("pd", "np", "pl", "pandas", "numpy", "polars")


def _keeps(node: ast.expr, columns: set[str]) -> bool:
    if isinstance(node, ast.Call):
        if called_name(node) == "drop":
            given = [*node.args, *(keyword.value for keyword in node.keywords)]
            named = any(isinstance(each, ast.Name) for part in given for each in ast.walk(part))
            keeps = not named and not _mentions(given, columns)
        else:
            keeps = bool(_KEEPS_COLUMNS.fullmatch(called_name(node)))
        return keeps and (not _is_method(node) or _keeps(getattr(node.func, "value", node), columns))
    if isinstance(node, ast.Subscript):
        inner = node.value
        if isinstance(inner, ast.Attribute) and inner.attr in ("loc", "iloc"):
            return not isinstance(node.slice, ast.Tuple) and _keeps(inner.value, columns)
        return _picks_rows(node.slice) and _keeps(inner, columns)
    return isinstance(node, ast.Name)


def _picks_rows(index: ast.expr) -> bool:
    """Whether what stands in square brackets is a mask or a slice, and no list of columns."""
    if isinstance(index, ast.Tuple):
        return ast.unparse(index.elts[0]) != ":"
    if isinstance(index, ast.Call | ast.Name):
        return bool(_MASKS.search(ast.unparse(getattr(index, "func", index))))
    is_logic = isinstance(getattr(index, "op", None), ast.BitAnd | ast.BitOr | ast.Invert)
    return is_logic or isinstance(index, ast.Compare | ast.Slice)


def _mentions(nodes: list[ast.expr] | list[ast.stmt], columns: set[str]) -> bool:
    return any(isinstance(n, ast.Constant) and n.value in columns for top in nodes for n in ast.walk(top))


def _removes(statement: ast.stmt, name: str, columns: set[str]) -> bool:
    text, name = ast.unparse(statement), re.escape(name)
    removes = re.search(rf"\b{name}\.pop\(|^del {name}\[|\b{name}\.(drop|set_index)\(.*inplace=True", text)
    return bool(removes) and _mentions([statement], columns)
