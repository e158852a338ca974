"""What readers make of a script's frames, in a made-up recording."""
import pytest

from harness import Dwell

EVALUATOR = "_PyEval_EvalFrameDefault"
SITE, STANDARD = "/venv/lib/python3.12/site-packages", "/usr/lib/python3.12"
ROOT = f"main;Py_RunMain;{EVALUATOR};Flask.dispatch@{SITE}/flask/app.py:9;{EVALUATOR}"
ORDERS = f"{ROOT};list_orders@/srv/app.py:20"
IMPORT = f"{ROOT};<module>@/srv/app.py:1;_find_and_load@<frozen%20importlib._bootstrap>:5"
SCRIPT = f"""
process 10 python3
thread 10 worker
wait 400ms {ORDERS};load@/srv/app.py:10;Cursor.execute@{SITE}/psycopg/cursor.py:3;PyObject_Call;\
recv on=network:10.0.0.1:5432
run 250ms {ORDERS};dumps@{STANDARD}/json/__init__.py:7;PyUnicode_Join
run 150ms {ORDERS};[gc];_PyGC_Collect
run 60ms {IMPORT};{EVALUATOR};<module>@/srv/models.py:4
run 40ms {IMPORT}
wait 70ms {ROOT};Queue.get@{STANDARD}/queue.py:8;PyThread_acquire_lock;read on=pipe
run 30ms main;Py_InitializeFromConfig
"""


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    dwell = Dwell(tmp_path_factory.mktemp("python"))
    dwell.play(SCRIPT)
    return dwell


def stacks(dwell, *args):
    return {";".join(frames): seconds for _, frames, seconds in dwell.folded(*args)}


def test_machinery_is_folded_only_where_the_script_is(played):
    folded = stacks(played)
    assert folded["main;Flask.dispatch;list_orders;load;Cursor.execute;recv"] == 0.4
    assert [stack for stack in folded if "Py" in stack] == ["main;Py_InitializeFromConfig"]
    native = stacks(played, "--native")
    assert sum(native.values()) == pytest.approx(sum(folded.values()))
    assert all(";Py" in stack for stack in native)


@pytest.mark.parametrize("command", [
    ("report", "--json"), ("why", "--json"), ("export", "--format", "speedscope"),
    ("export", "--format", "firefox")])
def test_every_reader_folds(played, command):
    folded = played.run(*command).stdout
    assert "list_orders" in folded and EVALUATOR not in folded
    assert EVALUATOR in played.run(*command, "--native").stdout


def test_a_filter_matches_the_scripts_function(played):
    assert sum(stacks(played, "--function", "list_orders").values()) == pytest.approx(0.8)


def test_rows_are_named_after_the_users_code(played):
    rows = {(row["function"], row["file"]): row["seconds"] for row in played.report()["paths"]}
    assert rows == pytest.approx({
        ("load", "/srv/app.py"): 0.4, ("list_orders", "/srv/app.py"): 0.25,
        ("[garbage collection]", None): 0.15, ("<module>", "/srv/models.py"): 0.06,
        ("<module>", "/srv/app.py"): 0.04, ("Queue.get", f"{STANDARD}/queue.py"): 0.07,
        ("Py_InitializeFromConfig", None): 0.03})


def test_imports_and_the_collector_are_summed(played):
    assert "19% in imports (100 ms), 28% in garbage collection (150 ms)" in played.run(
        "report").stdout


def test_no_tasks_are_not_zero_tasks(played):
    assert played.report()["tasks"] is None
    assert "No parked task was seen" in played.run("report", "--by", "task").stdout
