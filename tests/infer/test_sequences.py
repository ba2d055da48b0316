import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold
from support import SHUFFLED, alarms, keeps_whole, run_snippet

import cvaudit

FAMILY = np.repeat(np.arange(60), 5)


def families(alphabet, length, changed):
    random = np.random.default_rng(0)
    letters = random.choice(list(alphabet), (60, length))[FAMILY]
    letters = np.where(
        random.random(letters.shape) < changed, random.choice(list(alphabet), letters.shape), letters
    )
    cut = ["".join(np.delete(row, random.integers(length))) for row in letters]
    return pd.DataFrame({"sequence": cut, "y": random.integers(2, size=60)[FAMILY]})


@pytest.mark.parametrize(
    ("alphabet", "length"), [("ACGT", 150), ("acgu", 2000), ("ACDEFGHIKLMNPQRSTVWY", 80)]
)
def test_sequences_about_nine_tenths_alike_are_near_copies(alphabet, length):
    df = families(alphabet, length, 0.04)
    report = cvaudit.audit(None, df[["sequence"]], df.y, cv=SHUFFLED)
    assert alarms(report) == [("duplicate-overlap", "warning")]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), FAMILY)
    assert not alarms(
        cvaudit.audit(None, df[["sequence"]], df.y, cv=list(GroupKFold().split(df, groups=FAMILY)))
    )


@pytest.mark.parametrize("spell", ["{}", "GATTACAGATTACAGGCCTTAAGGCCTTAA{}", "https://example.org/items/{}"])
def test_unrelated_strings_are_not_whatever_they_all_share(spell):
    df = families("ACGT", 40, 1)
    assert not alarms(cvaudit.audit(None, df.sequence.map(spell.format).to_frame(), df.y, cv=SHUFFLED))


def test_the_built_in_model_can_recall_a_family():
    df = families("ACGT", 150, 0.04)
    measured = cvaudit.audit(None, df[["sequence"]], df.y, cv=SHUFFLED, measure=True).measurement
    assert measured.proposed > 0.85 and measured.recommended < 0.7
