"""What the author's own names say, where the code alone does not: a test part, a loss, a network."""

import ast
import re
from functools import lru_cache
from typing import Literal

Role = Literal["train", "validation", "test"]

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ROLES: dict[Role, re.Pattern[str]] = {
    "train": re.compile(r"[xy]?(train(ing|val)?|trn|tr)(set|data|loader|gen|[xy])?"),
    "validation": re.compile(
        r"[xy]?(val|vali|valid|validate|validation|dev|eval|va)(set|data|loader|gen|[xy])?"
    ),
    "test": re.compile(r"[xy]?(test(ing)?|tst|te|holdout)(set|data|loader|gen|[xy])?"),
}
_PART = re.compile(
    r"[xy]|data(set|loader)?|set|loader|dl|ds|df|mask|idx|ind(ex|ices)|ids?|(label|image|feature|sample)s?"
)


def words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[-200:])]


@lru_cache(maxsize=4096)
def role_in(name: str) -> Role | None:
    """Return the one role that a name or a path speaks of."""
    found = {role for word in words_in(name) for role, pattern in _ROLES.items() if pattern.fullmatch(word)}
    return found.pop() if len(found) == 1 else None


def role_of_part(name: str) -> Role | None:
    """Return the role of a key that names a part of the rows, as "X_test" does and "test_score" does not."""
    if not (role := role_in(name)):
        return None
    return role if all(role_in(word) or _PART.fullmatch(word) for word in words_in(name)) else None


def names_time(name: str, exactly: bool = False) -> bool:
    """A month or an hour is a period to group by, but not exactly a row's time."""
    return _has_word(
        "date|datetime|timestamp" + "|day|week|month|quarter|year|time|period|hour" * (not exactly), name
    )


@lru_cache(maxsize=16384)
def _has_word(pattern: str, name: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words_in(name))


@lru_cache(maxsize=4096)
def names_score(name: str, loosely: bool = False) -> bool:
    """Some words, such as "scores", often stand for a model's output, and count only loosely."""
    words = "loss(es)?|criterion|accs?|accurac(y|ies)|auc|auroc|r?mse|mae|mape|dice|dsc|m?iou|psnr|ssim|bleu"
    words += "|kappa|metrics?|correct"
    return _has_word(words + "|score|err|error|perf|prec|oa|cv" * loosely, name) or bool(
        re.search(r"(?i)(^|_)(f1|r2)($|_)", name)
    )


def names_network(name: str) -> bool:
    return _has_word(r"\w*model|\w*net|network|classifier|encoder|cnn|lstm|rnn|gnn|mlp|backbone", name)


def names_best(node: ast.expr) -> bool:
    return any(_has_word("best|lowest|highest|min|max|prev|previous", name) for name in names_in(node))


def names_batch(node: ast.AST) -> bool:
    """Whether a slice or a loop speaks of batches or folds, which are no pieces of one source."""
    return any(_has_word(r"\w*batch\w*|bs|bsz|folds?", name) for name in names_in(node))


def names_augmentation(name: str) -> bool:
    return _has_word(r"aug|augment\w*|flip\w*|rotate|rot|mirror|noise|jitter|stretch|pitch|warp", name)


def names_count(name: str) -> bool:
    return _has_word(r"epochs?|steps?|iter\w*|patience|count\w*|len|time|idx|index|[ejin]", name)


def names_entity(name: str) -> bool:
    return _has_word("id|user|customer|patient|subject|unit|session|series", name)


def names_window(name: str) -> bool:
    return _has_word("win|window|seg|segment", name)


def names_settings(name: str) -> bool:
    return _has_word(r"config\w*|cfg|settings?|\w*params?|args|options", name)


def names_dataset(name: str) -> bool:
    return _has_word(r"\w*(loader|set|gen|generator)|dl|ds|iter|mask|folder|directory", name)


def names_columns(node: ast.expr) -> bool:
    """Whether what stands in square brackets is called a choice of columns, and so is no mask of rows."""
    name = node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
    return isinstance(node, ast.List) or _has_word(
        r"\w*(features?|feats?|col(umn)?s?)|var\w*|predictors", name
    )


def names_fold(name: str) -> bool:
    return _has_word("fold", name)


def names_labels(name: str) -> bool:
    return _has_word("y|labels?|targets?|class|outcome", name)


@lru_cache(maxsize=1024)
def names_in(node: ast.AST) -> list[str]:
    """Return the variables, attributes and keys in an expression."""
    names = (
        getattr(each, "id", None) or getattr(each, "attr", None) or getattr(each, "value", None)
        for each in ast.walk(node)
    )
    return [name for name in names if isinstance(name, str)]
