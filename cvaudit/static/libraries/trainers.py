"""The Trainer of Hugging Face and that of Lightning, which run the loops themselves."""

from cvaudit.static.facts import Choice
from cvaudit.static.flow import Call
from cvaudit.static.libraries.attributes import own_member
from cvaudit.static.libraries.models import evaluate, record_training, watch
from cvaudit.static.libraries.splits import sample_of
from cvaudit.static.values import NONE, Data, Estimator, Instance, Value, as_data, constant, is_given

_LOADERS = {
    "fit": ("train_dataloaders", "train_dataloader"),
    "validate": ("val_dataloaders", "val_dataloader"),
    "test": ("test_dataloaders", "test_dataloader"),
    "predict": ("predict_dataloaders", "predict_dataloader"),
}


def trainer_method(trainer: Estimator, call: Call) -> Value | None:
    trainer.is_network = True
    if (
        "train_dataset" in trainer.options
        or "eval_dataset" in trainer.options
        or trainer.of.package == "transformers"
    ):
        return _hugging_face(trainer, call)
    return _lightning(trainer, call) if call.name in _LOADERS else None


def _train(trainer: Estimator, call: Call, rows: Value | None, held: Value | None, keeps_best: bool) -> Value:
    if rows is None or not is_given(rows):
        return NONE
    training = record_training(trainer, call, sample_of(call, rows, None, None))
    training.model = None
    if held and (evaluation := watch(trainer, call, held)):
        choice = Choice(call.site, "the best epoch", evaluation)
        if keeps_best or any("EarlyStopping" in part.name for part in trainer.walk()):
            call.flow.facts.choices.append(choice)
        elif any(is_given(part.options.get("monitor")) for part in trainer.walk()):
            training.checkpoint = choice
    return NONE


def _hugging_face(trainer: Estimator, call: Call) -> Value | None:
    given = dict(
        zip(("model", "args", "data_collator", "train_dataset", "eval_dataset"), trainer.args, strict=False)
    )
    given |= trainer.options
    if call.name == "train":
        keeps_best = any(is_given(part.options.get("load_best_model_at_end")) for part in trainer.walk())
        _train(trainer, call, given.get("train_dataset"), given.get("eval_dataset"), keeps_best)
        if isinstance(model := given.get("model"), Estimator):
            model.training = trainer.training
        return NONE
    if call.name not in ("evaluate", "predict"):
        return None
    rows = call.arg(0, "eval_dataset", "test_dataset") or given.get("eval_dataset") or NONE
    return evaluate(trainer, call.passing(rows)) if as_data(rows).rows else NONE


def _loader(call: Call, stage: str, position: int | None) -> Value | None:
    """Return the rows that are given for a stage, or that a data module or the model has for it."""
    for holder in (call.arg(1, "datamodule"), call.arg(0, "model")):
        if isinstance(holder, Instance) and (method := own_member(holder, _LOADERS[stage][1])):
            if setup := own_member(holder, "setup"):
                holder.attributes["setup"] = Data()  # once is enough, and an unseeded split would differ
                call.flow.invoke(setup, call.passing())
            return call.flow.invoke(method, call.passing())
    return call.arg(position, *_LOADERS[stage], "dataloaders")


def _lightning(trainer: Estimator, call: Call) -> Value:
    if call.name == "fit":
        return _train(trainer, call, _loader(call, "fit", 1), _loader(call, "validate", 2), keeps_best=False)
    # Only a model that is handed over is scored with its last weights.
    takes_best = call.arg(0, "model") is None or constant(call.arg(None, "ckpt_path") or NONE, "") is not None
    if takes_best and trainer.training and trainer.training.checkpoint:
        call.flow.facts.choices.append(trainer.training.checkpoint)
    rows = _loader(call, call.name, 1) or NONE
    name = "predict" if call.name == "predict" else "evaluate"
    return evaluate(trainer, call.passing(rows, name=name)) if as_data(rows).rows else NONE
