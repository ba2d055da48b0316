"""Training that cannot be matched to rows. Only its start is noticed, so that the verdict can say so."""

from functools import partial
from typing import Any

from cvaudit.runtime.hooks import Hooks

_UNMATCHED = "model is trained here, and its rows cannot be followed."

# For each module: how the name of the class ends, the method, and what to say.
STARTS = {
    "torch.optim.optimizer": ("Optimizer", "__init__", f"A PyTorch {_UNMATCHED}"),
    "keras.src.trainers.trainer": ("Trainer", "compile", f"A Keras {_UNMATCHED}"),
    "statsmodels.base.model": ("Model", "__init__", f"A statsmodels {_UNMATCHED}"),
    "multiprocessing.process": (
        "BaseProcess",
        "start",
        "A worker process is started here, and what it trains is not seen. Audit a run with one process.",
    ),
}


def visit(hooks: Hooks, name: str, members: dict[str, Any]) -> None:
    ending, method, reason = STARTS[name]
    for key, owner in members.items():
        if key.endswith(ending) and isinstance(owner, type) and owner.__module__ == name:
            hooks.method(owner, method, partial(_start, hooks, reason))


def _start(hooks: Hooks, reason: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not (hooks.is_inside("validation") or hooks.is_routine()) and (caller := hooks.caller()):
        hooks.unseen.setdefault(caller.location, reason)
    return original(*args, **kwargs)
