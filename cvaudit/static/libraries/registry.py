"""The code that plays each role that calls.toml gives to a function."""

from cvaudit.static.libraries.choosing import (
    CHOOSING_FUNCTIONS,
)
from cvaudit.static.libraries.datasets import DATASET_FUNCTIONS
from cvaudit.static.libraries.estimators import ESTIMATOR_FUNCTIONS
from cvaudit.static.libraries.files import FILE_FUNCTIONS
from cvaudit.static.libraries.models import (
    MODEL_FUNCTIONS,
)
from cvaudit.static.libraries.networks import (
    NETWORK_FUNCTIONS,
)
from cvaudit.static.libraries.scoring import SCORING_FUNCTIONS
from cvaudit.static.libraries.series import SERIES_FUNCTIONS
from cvaudit.static.libraries.settings import SETTINGS_FUNCTIONS
from cvaudit.static.libraries.splits import SPLIT_FUNCTIONS
from cvaudit.static.libraries.table_functions import TABLE_FUNCTIONS

FUNCTIONS = (
    CHOOSING_FUNCTIONS
    | DATASET_FUNCTIONS
    | FILE_FUNCTIONS
    | NETWORK_FUNCTIONS
    | SERIES_FUNCTIONS
    | SETTINGS_FUNCTIONS
    | TABLE_FUNCTIONS
    | SPLIT_FUNCTIONS
    | ESTIMATOR_FUNCTIONS
    | MODEL_FUNCTIONS
    | SCORING_FUNCTIONS
)
