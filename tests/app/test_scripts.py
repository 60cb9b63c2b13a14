import csv
import json
import random
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest
import pytrec_eval
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cbir import Index
from cbir.app.scripts.overrides import quote_overrides
from cbir.config import compose
from cbir.datasets import demo_folder
from tests.colours import write_colours
from tests.photos import write_photo

REPOSITORY = Path(__file__).parents[2]
SMALL = ["data.root=photos", "descriptors=color_layout"]


def results(folder="out"):
    return json.loads(Path(folder, "results.json").read_text())


def tags(script):
    (run,) = Path("runs", script).iterdir()
    found = EventAccumulator(str(run)).Reload().Tags()
    return {*found["scalars"], *found["images"]}


def test_the_two_scripts_run_quietly_from_end_to_end(photos):
    for script, extra in (("train", "model.levels=[2,8]"), ("evaluate", "out=out")):
        command = [sys.executable, REPOSITORY / f"{script}.py", *SMALL, extra]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "warn" not in done.stderr.lower()
    assert "levels=[2, 8], passes=12, window=10), trained last" in done.stderr
    assert "mean of 3" in done.stdout
    assert tags("train") >= {
        "color_layout/quantisation_error/2x2",
        "color_layout/topographic_error/8x8",
        "visual_labels/color_layout/8x8",
        "u_matrix_and_hits/color_layout",
    }
    assert tags("evaluate") >= {"mean/recall", "recall_precision", "feedback/red", "result/recall"}
    assert list(Path("runs/train").glob("*/projector_config.pbtxt"))

    red = results()["classes"]["red"]
    assert (red["size"], red["queries"], red["shown"], red["prior"]) == (8, 8, [5], 7 / 23)
    assert red["relative_precision"][0] > 2
    records = json.loads(Path("out/queries.json").read_text())
    assert len(records["queries"]) == 24
    found = [query["found"][0] for query in records["queries"] if query["class"] == "red"]
    assert red["recall"] == [pytest.approx(sum(found) / 8 / 7)]
    for query in records["queries"]:
        paths = [records["photos"][str(photo)] for photo in query["shown"]]
        assert query["found"] == [sum(path.startswith(query["class"]) for path in paths)]


def test_the_demo_needs_no_arguments(cbir, monkeypatch):
    monkeypatch.setattr(demo_folder, "SCENES", 60)
    assert "synthetic" in cbir("evaluate", "descriptors=color_layout", "out=out").out
    assert "synthetic" in results()["collection"]


def test_evaluate_can_be_told_which_model(cbir, photos):
    cbir("train", *SMALL, "model=lbg", "model.size=5")
    cbir("evaluate", *SMALL, "method=vq", "out=out", "model=lbg", "model.size=3")
    assert results()["models"]["color_layout"]["size"] == 3
    cbir("evaluate", *SMALL, "method=vq", "out=out")
    assert results()["models"]["color_layout"]["size"] == 5


def test_an_experiment_does_not_change_searches(cbir, photos):
    before = Index.build(photos, "mpeg7").session(like="red/0.png").next(23)
    cbir("train", *SMALL, "model.levels=[2]")
    assert Index.open(photos).session(like="red/0.png").next(23) == before


@pytest.mark.parametrize(("name", "jobs"), [("color_descriptors", 8), ("all_descriptors", 2)])
def test_the_papers_experiments_end_in_one_figure(cbir, photos, name, jobs):
    cbir("evaluate", "-m", f"experiment={name}", "data.root=photos", "classes=red", "out=out")
    settings = [results(f"out/{job}")["settings"] for job in range(jobs)]
    assert len({(one["method"]["_target_"], *one["descriptors"]) for one in settings}) == jobs
    assert Path("out/comparison.png").exists()


def test_odd_folder_and_class_names(cbir, photos, tmp_path):
    root = Path(shutil.move(photos, tmp_path / "Jo's été, [2024]=${x} \udce9"))
    names = {"red": "=1+1", "green": "2024_01", "blue": "海 $x^$"}
    for old, new in names.items():
        (root / old).rename(root / new)
    chosen = f"classes=[{','.join(names.values())}]"
    cbir("evaluate", f"data.root={root}", "descriptors=color_layout", chosen, "out=2024_01")
    assert list(results("2024_01")["classes"]) == list(names.values())
    with Path("2024_01/results.csv").open(encoding="utf-8") as file:
        assert [row["class"] for row in csv.DictReader(file)] == ["'=1+1", "2024_01", "海 $x^$"]


@pytest.mark.parametrize(
    "path", ["~/a b", "a,b", "2024_01", "1e3", "true", "x\\", "it's", "${a}", "\\${a}", "a=b(c)"]
)
def test_any_path_reaches_the_config_as_typed(path):
    assert compose("train", quote_overrides([f"data.root={path}"])).data.root == path


def test_nothing_is_written_into_the_photo_folder(cbir, photos, monkeypatch):
    monkeypatch.chdir(photos)
    before = set(photos.rglob("*"))
    cbir("evaluate", "data.root=.", "descriptors=color_layout")
    cbir("evaluate", "data.root=.", "out=out", code=1)
    assert set(photos.rglob("*")) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train data.root=gone", "does not exist"),
        ("train data=corel5k", "data/corel5k does not exist"),
        ("train data.root=empty", "no photos"),
        ("train model.levels=[4,15]", "15 follows 4"),
        ("train model.passes=abc", "passes must be a whole number"),
        ("train +model.nope=1", "nope"),
        ("train modle=lbg", "modle"),
        ("train model=nope", "choose from lbg"),
        ("train seed=1,2", "sweep"),
        ("train seed=99999999999999999999", "seed must be"),
        ("evaluate method=null", "chooses nothing"),
        ("train data.root=photos +trainer.max_steps=3", "stopped after pass 3"),
        ("evaluate data.root=photos classes=rde", "no class 'rde'"),
        ("evaluate data.root=photos classes=lonely", "has one photo"),
        ("evaluate data.root=photos/red", "no classes"),
        ("evaluate data.root=photos data.labels=labels.csv", "line 2: 'nope.png' names no photo"),
        ("evaluate data.root=photos data.labels=gone.csv", "gone.csv: No such file"),
        ("evaluate protocol.per_round=0", "protocol.per_round must be"),
        ("evaluate task=nope", "no task"),
    ],
)
def test_bad_input_gets_one_line(cbir, photos, arguments, cause):
    Path("empty").mkdir()
    Path("labels.csv").write_text("path,class\nnope.png,x\n")
    write_photo(photos / "lonely/1.png", 0)
    result = cbir(*arguments.split(), code=1)
    assert result.err.splitlines()[-1].startswith("error: ")
    assert cause in result.err.splitlines()[-1]
    assert "Error executing" not in result.err


def test_the_stopping_task_reports_and_plots(tmp_path, cbir):
    write_colours(tmp_path / "photos", red=80, green=30, blue=30)
    cbir("evaluate", *SMALL, "task=stopping", "classes=even", "protocol.max_queries=1", "out=out")
    figures, searches = results()["figures"], results()["searches"]
    assert [one["name"] for one in searches["0.0"]] == ["blue", "red"]
    assert figures["share of those that had 90%"] == figures["share of those that are right"] == 1
    assert figures["median for an oracle"] == (40 + 80) / 2
    assert figures["clicks for each photo found, in classes of 80 or more"] < 1 / 3
    assert "promised_recall" in tags("evaluate")
    assert Path("out/stopping.png").exists()


def test_a_sweep_over_classes_and_a_named_collection(cbir, photos, monkeypatch):
    root = shutil.move(photos, "corel5k")
    for name, classes in (("themes", "ab"), ("keywords", ("cars", "horses"))):
        rows = [
            f"{c}/{n}.png,{k}" for c, k in zip(("red", "blue"), classes, strict=True) for n in "01"
        ]
        Path(root, f"{name}.csv").write_text("\n".join(["path,class", *rows]))
    monkeypatch.setenv("CBIR_DATA", ".")
    for swept, jobs in [
        ("cars,horses", [["cars"], ["horses"]]),
        ("[a,b],a,all", [["a", "b"], ["a"], ["a", "b"]]),
    ]:
        cbir("evaluate", "-m", "data=corel5k", SMALL[1], f"classes={swept}", "out=out")
        assert [[*results(f"out/{job}")["classes"]] for job in range(len(jobs))] == jobs


def test_relative_paths_hold_when_hydra_changes_the_folder(cbir, photos):
    Path("l.csv").write_text("path,class\nred/0.png,x\nred/1.png,x\n")
    cbir("evaluate", *SMALL, "data.labels=l.csv", "index=ix", "out=out", "hydra.job.chdir=true")
    assert [*results()["classes"]] == ["x"]
    assert Path("ix/cbir.sqlite").exists()


def test_help_shows_the_defaults(cbir):
    assert "candidates: 100" in cbir("evaluate", "--help").out


def test_callbacks_come_from_the_command_line(cbir, photos):
    saving = "{_target_:pytorch_lightning.callbacks.ModelCheckpoint,dirpath:saved}"
    cbir("train", *SMALL, "model.levels=[2]", f"+trainer.callbacks=[{saving}]")
    assert [file.name for file in Path("saved").iterdir()] == ["epoch=11-step=12.ckpt"]


def test_trec_eval_gives_the_same_measures(cbir, photos):
    chance, names = random.Random(0), [f.relative_to(photos) for f in sorted(photos.glob("*/*"))]
    (photos / names[0]).rename(photos / (odd := "a b:\n%.png"))
    rows = [["path", "class", "grade", "query"]] + [
        [name, kind, chance.choice(["good", "ok", "junk", "bad", 3]), int(chance.random() < 0.2)]
        for kind in ("sea side", "x")
        for name in [odd, *names[1:]]
    ]
    with Path("l.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    shown = ["protocol.max_shown=12", "protocol.per_round=4"]
    assert "ANMRR" in cbir("evaluate", *SMALL, "data.labels=l.csv", *shown, "out=out").out
    theirs = {"map": "average_precision", "ndcg": "ndcg", "ndcg_cut_10": "ndcg_at_10"}
    theirs |= {"P_5": "precision_at_5", "P_10": "precision_at_10"}
    qrels, run = (Path(f"out/{name}.trec").read_text().splitlines() for name in ("qrels", "run"))
    evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), set(theirs))
    queries = evaluator.evaluate(pytrec_eval.parse_run(run)).values()
    assert len(queries) == sum(row[3] for row in rows[1:])
    for name, ours in theirs.items():
        assert results()["measures"][ours] == pytest.approx(fmean(one[name] for one in queries))
