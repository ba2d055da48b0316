"""What the data rules judge: the rows, the folds and the pipeline, whichever way they came in."""

from cvaudit.data.dataset import Dataset as Dataset
from cvaudit.data.dataset import Entity as Entity
from cvaudit.data.dataset import Target as Target
from cvaudit.data.dataset import TimeAxis as TimeAxis
from cvaudit.data.facts import Facts as Facts
from cvaudit.data.folds import Fold as Fold
from cvaudit.data.folds import Folds as Folds
from cvaudit.data.step import Step as Step
from cvaudit.data.table import Array as Array
from cvaudit.data.table import Column as Column
from cvaudit.data.table import Table as Table
