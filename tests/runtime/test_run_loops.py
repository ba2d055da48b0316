"""Loops whose turns differ, and scripts that go on in threads."""

import subprocess
import sys

import pytest
import scripts
from scripts import alarms, finding, run

TABLE = """
df = pd.DataFrame(rng.normal(size=(200, 70))).add_prefix("f").assign(y=rng.permutation(200) % 2)
df["leak"] = 3.0 * df.y
model, names = GaussianNB(), [f"f{n}" for n in range(1, 70)]
"""
LEAK = ("--select", "target-leak")
HOLD_OUT = "train, test = train_test_split(df, random_state=0)"
FIT = "model.fit(train[['f0', name]], train.y)"
LOOPS = {
    "frames": "for name in {}: cross_val_score(model, df[['f0', name]], df.y, cv=stratified)",
    "arrays": "for name in {}: cross_val_score(model, df[['f0', name]].values, df.y, cv=stratified)",
    "chosen after the split": f"for name in {{}}: {HOLD_OUT}; {FIT}",
    "split before the loop": f"{HOLD_OUT}\nfor name in {{}}: {FIT}",
}


def unaudited(report):
    return [entry["reason"] for entry in report["not_checked"] if "unaudited" in entry["reason"]]


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
@pytest.mark.parametrize("before", ["names[:14]", "['f1'] * 40"])
def test_a_last_turn_with_other_columns_is_audited(cli, loop, before):
    report = run(cli, TABLE + loop.format(f"[*{before}, 'leak']"), *LEAK)
    assert finding(report, "target-leak") and not unaudited(report)


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_unlike_turns_past_the_limit_are_not_checked(cli, loop):
    (reason,) = unaudited(run(cli, TABLE + loop.format("names"), *LEAK))
    assert "19 turns" in reason


@pytest.mark.parametrize(
    ("sound", "last", "rule"),
    [
        ("df.y, None, stratified", "df.f0 > 0, None, stratified", "target-leak"),
        ("df.y, rows, shuffled", "df.y, rows // 4, shuffled", "group-overlap"),
        ("df.y, None, [(rows[:99], rows[99:])]", "df.y, None, [(rows, rows[99:])]", "broken-folds"),
    ],
    ids=["labels", "groups", "training rows"],
)
def test_a_last_turn_that_differs_otherwise_is_audited(cli, sound, last, rule):
    code = f"""{TABLE}rows = np.arange(200)
for y, groups, cv in [({sound})] * 35 + [({last})]:
    cross_validate(model, df[['f0', 'f1']], y, groups=groups if cv is shuffled else None, cv=cv)
"""
    quiet = "import warnings; warnings.simplefilter('ignore')"
    assert finding(run(cli, quiet + code, "--select", rule), rule)


def test_many_seeds_are_one_audit_and_an_earlier_hold_out_still_gets_its_model(cli):
    code = f"""{TABLE}X, X_test, y, y_test = train_test_split(df[['f0', 'leak']], df.y, random_state=0)
for seed in range(230):
    cross_val_score(model, X[['f0']], y, cv=KFold(2, shuffle=True, random_state=seed))
model.fit(X[['f0']], y)
for seed in range(230):
    a, b, c, d = train_test_split(df[['f0', 'leak']], df.y, random_state=seed); model.fit(a[['f0']], c)
"""
    report = run(cli, code, *LEAK)
    assert len(report["audits"]) == 3 and not alarms(report) and not unaudited(report)


@pytest.mark.parametrize(
    "start",
    [
        "Thread(target=lambda: (threading.main_thread().join(), Thread(target=work).start())).start()",
        "Timer(0.1, work).start(); Thread(target=threading.Event().wait, daemon=True).start(); exit()",
        "pool = ThreadPoolExecutor(1); pool.submit(time.sleep, 0.1); pool.submit(work)",
        "work(n_jobs=2)",
    ],
    ids=["after the main thread", "after exit", "in an open pool", "idle workers"],
)
def test_threads_are_waited_for_as_python_does(cli, start):
    code = f"""
import threading, time
from concurrent.futures import ThreadPoolExecutor
from threading import Thread, Timer
def work(**more): cross_val_score(GaussianNB(), *datasets.load_iris(return_X_y=True), cv=KFold(3), **more)
{start}
"""
    command = [sys.executable, "-m", "cvaudit", "run", scripts.write(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1 and "[sorted-folds]" in done.stdout, done.stderr


def test_a_step_in_a_long_loop_is_one_finding_in_one_audit(cli):
    scaled = "StandardScaler().fit_transform(df[['f0', name]])"
    loop = f"for name in names[:45]: cross_val_score(model, {scaled}, df.y, cv=stratified)"
    report = run(cli, TABLE + loop, "--select", "fit-outside-folds")
    assert finding(report, "fit-outside-folds") and len(report["audits"]) == 1
