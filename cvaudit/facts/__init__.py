"""What the data rules judge: the rows, the folds and the pipeline, whichever way they came in."""

from cvaudit.facts.dataset import Dataset as Dataset
from cvaudit.facts.dataset import Entity as Entity
from cvaudit.facts.dataset import Target as Target
from cvaudit.facts.dataset import TimeAxis as TimeAxis
from cvaudit.facts.folds import Fold as Fold
from cvaudit.facts.folds import Folds as Folds
from cvaudit.facts.setup import Facts as Facts
from cvaudit.facts.step import Step as Step
from cvaudit.facts.table import Array as Array
from cvaudit.facts.table import Column as Column
from cvaudit.facts.table import Table as Table
