"""Files: what one line saves under a name is what another reads under it."""

import os
from collections.abc import Callable, Hashable
from copy import copy

from cvaudit.knowledge import calls as library
from cvaudit.static.facts import Evaluation, Saved
from cvaudit.static.flow import Call
from cvaudit.static.marks import taints
from cvaudit.static.parts import name_rows
from cvaudit.static.paths import is_same_file, pattern_of, text, words_of
from cvaudit.static.pieces import gathered
from cvaudit.static.roles import role_in
from cvaudit.static.rows import Part, narrowed, role_side, sides_of
from cvaudit.static.values import (
    NONE,
    TABLE,
    Const,
    Data,
    Estimator,
    Instance,
    Items,
    Value,
    Words,
    as_data,
    constant,
    leaves,
)

_PATHS = ("file", "filepath", "filename", "fname", "path", "root", "directory", "filepath_or_buffer", "f")
_MOST_SAVED = 200


def save(call: Call, path: Value | None, value: Value) -> Value:
    flow, words = call.flow, words_of(path or NONE)
    for origin in value.origins:
        if isinstance(origin, Evaluation):
            origin.saved = True
    if path is None or not (isinstance(value, Estimator | Instance) or as_data(value).rows):
        return NONE
    pattern = pattern_of(words)
    if isinstance(value, Data):
        # One file a turn makes the folder a table, with a row for each.
        is_one_of_many = flow.open_ended and "*" in pattern.rpartition("/")[2]
        earlier = [each.value for each in flow.facts.saved[-3:] if each.loops == flow.loops]
        value = gathered(flow, value, (), earlier) if is_one_of_many else value.like()
        name_rows(flow, pattern.rpartition("/")[2], value, call.node.lineno)
    flow.facts.saved.append(Saved(words, pattern, value, call.site, flow.loops))
    return NONE


def _saved_under(call: Call, words: Words) -> Value | None:
    facts, pattern = call.flow.facts, pattern_of(words)
    for saved in reversed(facts.saved[-_MOST_SAVED:]):
        if saved.words == words or is_same_file(saved.pattern, pattern):
            facts.links.append((saved.site, call.site))
            return saved.value.like() if isinstance(saved.value, Data) else copy(saved.value)
    facts.reads.add(pattern)
    if not call.flow.runs_unseen:
        facts.own_reads.add(pattern)
    return None


def _key(value: Value) -> Hashable:
    words = words_of(value)
    return tuple(os.path.normpath(word) if isinstance(word, str) else word for word in words)


def same_call_same_rows(call: Call, values: list[Value]) -> Data:
    """Return a table that equals the one which any other call of this name and these arguments gives."""
    table = Data((Part((call.name, *map(_key, values))),))
    for value in values:
        name = pattern_of(words_of(value)).rstrip("/").rpartition("/")[2]
        name_rows(call.flow, f"{name} {call.name}", table, call.node.lineno)
    return table


def part_asked_for(call: Call, table: Data) -> Data:
    """Handle split="test", subset="validation" and train=False."""
    role = role_in(str(constant(call.arg(None, "split", "subset"), "")))
    if isinstance(is_training := call.literal(None, "train"), bool):
        role = "train" if is_training else "test"
    return table.like(rows=narrowed(table.rows, [role_side(role, call.site)])) if role else table


def read_table(call: Call) -> Value:
    flow, path = call.flow, call.arg(0, *_PATHS)
    words = words_of(path) if path else ()
    flow.facts.readers.add(call.name)
    if words and (saved := _saved_under(call, words)):
        return part_asked_for(call, saved) if isinstance(saved, Data) else saved
    listed = [
        word
        for word in words
        if isinstance(word, Data) and (sides_of(word.rows) or taints(word.origins, "pieces", "copies"))
    ]
    if listed:  # one file of a list that was split, or that another script wrote
        table = listed[0].like()
        table.column = None
        return table
    is_one_of_many = flow.open_ended and any(isinstance(word, Value) for word in words)
    if is_one_of_many or call.name.startswith("make_"):
        table = flow.new_table()
    else:
        picking = [value for name, value in call.options.items() if not path or name in library.PICKS_ROWS]
        table = same_call_same_rows(call, [*([path] if path else []), *call.args[1:], *picking])
    table.certainty, table.single, table.is_video = TABLE, call.name == "imread", call.name == "VideoCapture"
    return part_asked_for(call, table)


def listing(call: Call, folder: Value | None) -> Value:
    """The files of a folder are the rows of a table."""
    saved = _saved_under(call, words_of(folder or NONE))
    if isinstance(saved, Data) and taints(saved.origins, "pieces", "copies"):
        return saved
    return call.flow.new_table()


def _open(call: Call) -> Value:
    is_written = bool(set(str(call.literal(1, "mode", "r"))) & set("wax"))
    handle = (
        call.flow.new_table(TABLE) if is_written or call.flow.open_ended else as_data(read_table(call)).like()
    )
    handle.words = words_of(call.arg(0, *_PATHS) or NONE)
    return handle


def join_path(parts: list[Value]) -> Value:
    return text(each for part in parts for each in (part, "/")[: 1 + (part is not parts[-1])])


def _save_to(call: Call) -> Value:
    """Handle np.save(path, rows), np.savez(path, a=rows) and cv2.imwrite(path, image)."""
    named = {name: value for name, value in call.options.items() if as_data(value).rows}
    bundle = Items(list(named.values()), keys=[Const(name) for name in named])
    return save(call, call.arg(0, *_PATHS), call.arg(1, "arr", "X") or bundle)


def _dump(call: Call) -> Value:
    """Handle pickle.dump(value, file) and torch.save(value, path)."""
    value = call.arg(0, "obj", "value") or NONE
    models = [leaf for leaf in leaves(value) if isinstance(leaf, Estimator | Instance)]
    return save(call, call.arg(1, *_PATHS), models[0] if models and not as_data(value).rows else value)


FILE_FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "dump": _dump,
    "folder": lambda call: Const(os.curdir),
    "listing": lambda call: listing(call, call.arg(0, "path", "pathname")),
    "open": _open,
    "path": lambda call: join_path(call.args),
    "reader": read_table,
    "save": _save_to,
}
