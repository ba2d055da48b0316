"""Rows, keys, dates, the target and the folds, as plain values, whichever way they came in."""

from cvaudit.data.dataset import Dataset, Target
from cvaudit.data.facts import Facts
from cvaudit.data.folds import Fold, Folds
from cvaudit.data.step import Step
from cvaudit.data.structure import Dependence, Entity, Structure, TimeAxis
from cvaudit.data.table import Array, Column, Table

__all__ = ["Array", "Column", "Dataset", "Dependence", "Entity", "Facts", "Fold", "Folds"]
__all__ += ["Step", "Structure", "Table", "Target", "TimeAxis"]
