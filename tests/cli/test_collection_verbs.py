"""`pca`, `classify` and `search`, from folders to files."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import shapewave as sw
from shapewave import examples
from shapewave.cli import main


@pytest.fixture(autouse=True)
def _folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new").mkdir()
    for kind in ("delta", "swing"):
        Path("set", kind).mkdir(parents=True)
        for seed in range(5):
            shape = examples.aircraft(kind, seed, n_points=100)
            sw.write(f"set/{kind}/{seed}.csv" if seed < 4 else f"new/{kind}.csv", shape)


def run(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def table(source):
    rows = list(csv.DictReader(io.StringIO(source if "\n" in source else Path(source).read_text())))
    return {name: [row[name] for row in rows] for name in rows[0]}


def test_pca_takes_what_a_shell_expands_and_colours_the_classes():
    run(["pca", *map(str, sorted(Path("set").glob("*/*.csv"))), "-o", "out.csv", "--plot", "out.svg"])
    assert table("out.csv")["label"] == ["delta"] * 4 + ["swing"] * 4
    assert "swing" in Path("out.svg").read_text()  # in the legend


def test_pca_writes_the_librarys_scores():
    Path("set/delta/0.csv").rename("set/delta/=SUM(1,2).csv")
    run("pca set -o out.html --components 2 --keep size --mirror --save model.npz")
    scores, model = (
        table("out.scores.csv"),
        sw.ShapePCA(2, keep=["size"], mirror=True).fit(sw.read_many("set")),
    )
    assert list(scores)[:8] == [
        "name",
        "label",
        "size",
        "mirrored",
        "residual",
        "PC1",
        "PC2",
        "outlier_score",
    ]
    assert (scores["name"][3], scores["label"]) == ("'=SUM(1,2)", ["delta"] * 4 + ["swing"] * 4)
    for name, values in {
        "PC2": model.scores_[:, 1],
        "size": model.sizes_,
        "residual": model.residuals_,
    }.items():
        np.testing.assert_allclose(np.array(scores[name], float), values, atol=1e-6)
    assert sw.load("model.npz").get_params() == model.get_params() | {"keep": ("size",)}
    assert Path("out.html").exists()


def test_bad_files_are_named_and_the_rest_go_on():
    Path("set/delta/empty.csv").touch()
    Path("set/delta/dot.csv").write_text("x,y\n1,1\n")
    sw.write("set/swing/ball.csv", examples.sphere(300))
    for verb in (
        "pca set -o out",
        "classify set -o out/scores.csv --folds 2",
        "search set -k 1 -o out/scores.csv",
    ):
        errors = run(verb, status=1).stderr
        assert set(re.findall(r"Error: set.\w+.(\w+)\.csv", errors)) == {"empty", "dot", "ball"}
        assert len(table("out/scores.csv")["name"]) == 8


def test_classify_reports_accuracy_on_held_out_shapes():
    Path("set/swing/3.csv").rename("set/delta/misfiled.csv")
    report = run("classify set --folds 8 -o held.csv").stderr
    assert "7 of 8" in report
    assert "1 delta    4  1\n  2 swing    0  3" in report
    assert table("held.csv")["predicted"] == ["delta"] * 4 + ["swing"] * 4


def test_a_saved_classifier_predicts_alike():
    run("classify set new -o first.csv --save model.npz --folds 0")
    printed = table(run("classify model.npz new/delta.csv missing.csv new/swing.csv", status=1).stdout)
    assert printed == table("first.csv")
    assert printed["name"] == printed["predicted"] == ["delta", "swing"]
    assert (min(map(float, printed["probability"])) > 0.8, printed["novel"]) == (True, ["0", "0"])


def test_search():
    assert not run("search set --save index.npz").stdout
    found = table(run("search index.npz set/swing/2.csv new/delta.csv -k 3").stdout)
    assert (found["name"][0], found["rank"]) == ("2", ["1", "2", "3"] * 2)
    assert found["label"] == ["swing"] * 3 + ["delta"] * 3
    run("search set -k 3 --rerank -o all.csv")
    found = table("all.csv")
    assert len(found["label"]) == 24
    assert found["label"] == found["query_label"]
    assert all(query != name for query, name in zip(found["query"], found["name"], strict=True))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("pca missing -o a.csv", "No such"),
        ("pca set -o a.doc", "cannot write .doc"),
        ("pca set -o set/delta/0.html", "taken for a specimen"),
        ("pca set -o set/out", "taken for a specimen"),
        ("pca set -o a.csv --save model.pkl", "use one of .npz"),
        ("pca new/delta.csv -o a.csv", "at least two"),
        ("classify new", "sub-folder"),
        ("classify set --folds 1", "2 or more"),
        ("classify set new/delta.csv -o new/delta.csv", "replace the input"),
        ("classify wave.npz new", "holds a Wave"),
        ("search wave.npz --mirror", "--mirror applies to a folder"),
        ("search wave.npz --save wave.npz", "replace the input"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(command, cause):
    def everything():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    sw.save("wave.npz", sw.Wave(examples.circle()))
    before = everything()
    assert re.fullmatch(f"Error: .*{cause}.*\n", run(command, status=1).stderr)
    assert everything() == before
