"""Marked values are planted in every cell but the labels, and must reach no format of the report."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import SHUFFLED_SPEC

MARK = re.compile(r"zq\s*x|7,?391,?\d{3}|7\.391", re.IGNORECASE)
FORMATS = ["text", "concise", "json", "sarif", "github"]
USER_CODE = """
from sklearn.linear_model import LinearRegression

model = LinearRegression()


class Splitter:
    def split(self, X, y, groups):
        raise ValueError(f"cannot place {X.iloc[0].tolist()}")
"""
SCRIPT = """
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

df = pd.read_csv("d.csv")
cv = KFold(3, shuffle=True, random_state=0)
cross_val_score(LinearRegression(), df[["amount", "record"]], df["y"], cv=cv)
LinearRegression().fit(df, df["y"])
"""


def marked_table(seed, rows=120):
    generator = np.random.default_rng(seed)
    person = generator.integers(20, size=rows) if seed % 2 else np.arange(rows) // 6
    walk = generator.normal(size=(rows, 2)).cumsum(axis=0)
    dates = pd.date_range("2024-01-01", periods=rows).astype(str).to_numpy()
    dates[7] = "zq x  late"
    return pd.DataFrame(
        {
            "record": 7_391_000 + np.arange(rows),
            "patient": [f"zqx{number}" for number in person],
            "member": 7_391_500 + person,
            "remark": [f"zq  x said\t{number}" for number in generator.integers(5, size=rows)],
            "when": dates,
            "amount": 7_391_200 + walk[:, 0],
            "y": walk[:, 1],
        }
    )


OPTIONS = st.tuples(
    st.sampled_from([[], ["--groups=patient"], ["--groups=member"], ["--groups=record"], ["--no-groups"]]),
    st.sampled_from([[], ["--time=record"], ["--time=when"], ["--time=remark"], ["--time=amount"]]),
    st.sampled_from(
        [
            [f"--cv={SHUFFLED_SPEC}"],
            ["--cv=3"],
            ["--cv=code.py:Splitter"],
            ["--folds=remark"],
            ["--holdout=d.csv"],
        ]
    ),
    st.sampled_from([[], ["--pipeline=code.py:model", "--measure"], ["--test=d.csv"], ["--drop=absent"]]),
)


def assert_unmarked(done):
    page = Path("r.html")
    assert done.out or done.status == 2
    assert not MARK.findall(done.out + (page.read_text() if page.exists() else ""))
    page.unlink(missing_ok=True)


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 3), OPTIONS, st.sampled_from(FORMATS), st.booleans())
def test_no_cell_reaches_the_report_of_a_table(cli, seed, options, output_format, header):
    marked_table(seed).to_csv("d.csv", index=False, header=header or seed > 0)
    Path("code.py").write_text(USER_CODE)
    chosen = [option for group in options for option in group]
    assert_unmarked(
        cli("check", "d.csv", "--target=y", *chosen, "--html=r.html", "--output-format", output_format)
    )


@pytest.mark.parametrize("options", [[], ["--time=when"], ["--groups=patient", "--measure"]])
def test_no_cell_reaches_the_report_of_a_run(cli, options):
    marked_table(0).to_csv("d.csv", index=False)
    Path("train.py").write_text(SCRIPT)
    assert_unmarked(cli("run", *options, "--html=r.html", "--output-format=json", "train.py"))
