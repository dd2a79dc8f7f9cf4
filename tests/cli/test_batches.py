"""Many files at once, and what every verb has in common."""

import json
import os
import pty
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import shapewave as sw
from shapewave import examples
from shapewave.cli import main


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind in ("delta", "swing"):
        Path("in", kind).mkdir(parents=True)
        for seed in range(3):
            sw.write(f"in/{kind}/{seed}.csv", examples.aircraft(kind, seed, n_points=400))
    sw.write("torus.ply", examples.torus(1500))


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def long_table(path, names):
    circle = examples.circle().points
    rows = [f'"{name}",{x * (2 + n)},{y}' for n, name in enumerate(names) for x, y in circle]
    Path(path).write_text("\n".join(["specimen,x,y", *rows]))


EACH = [f"{kind}/{seed}" for kind in ("delta", "swing") for seed in range(3)]
COMMANDS = {
    "info": "info in",
    "reconstruct": "reconstruct in -o out",
    "normals": "normals in -o out",
    "distance": "distance in -o out --cells 16",
    "field": "field in -o out --cells 16",
    "register": "register in/delta/0.csv in/delta/0.csv -o out",
    "compare": "compare in in/delta/0.csv -o out --plot out",
    "pca": "pca in/delta -o out --components 1",
    "classify": "classify in in/delta --folds 2",
    "search": "search in -k 2",
}


def test_every_verb_has_help_with_an_example_that_parses():
    assert set(main.commands) == {*COMMANDS, "demo", "landmarks"}
    for name, verb in main.commands.items():
        assert f"Example: shapewave {name} " in run([name, "--help"]).output
        verb.make_context(name, verb.epilog.split()[3:])


@pytest.mark.parametrize("verb", COMMANDS)
def test_json_is_one_document_and_quiet_says_nothing(verb):
    result = run(COMMANDS[verb] + " --json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["errors"], len(document["results"]) > 0) == (0, [], True)
    quiet = run(COMMANDS[verb] + " --quiet")
    assert (quiet.exit_code, quiet.stderr) == (0, "")
    assert bool(quiet.stdout) == (verb in ("classify", "search"))  # their table is the result itself


def test_json_reports_a_failure_too():
    result = run("reconstruct missing.csv -o a.svg --json")
    assert result.exit_code == 1
    assert "missing.csv" in json.loads(result.stdout)["errors"][0]


def test_a_folder_gives_a_folder_like_it_with_the_single_results():
    assert run("reconstruct in torus.ply -o out").exit_code == 0
    assert files_in("out") == [f"{name}.svg" for name in EACH] + ["torus.ply"]
    run("reconstruct in/swing/1.csv -o alone.svg")
    assert Path("alone.svg").read_bytes() == Path("out/swing/1.svg").read_bytes()


def test_a_pattern_sets_the_format_and_a_zip_is_a_folder():
    with zipfile.ZipFile("in.zip", "w") as archive:
        for name in EACH:
            archive.write(f"in/{name}.csv", f"{name}.csv")
    assert run("normals in.zip -o out/{name}-n.ply").exit_code == 0
    assert files_in("out") == [f"{name}-n.ply" for name in EACH]


def test_one_bad_file_is_named_and_the_rest_go_on():
    Path("in/delta/1.csv").write_text("x,y\n1,1\n")
    result = run("reconstruct in gone.csv -o out")
    assert result.exit_code == 1
    assert len(files_in("out")) == 5
    assert all(text in result.stderr for text in ("1.csv: one point", "gone.csv", "left out 2 inputs"))


def test_many_inputs_are_refused_for_one_output():
    result = run("reconstruct in -o one.svg")
    assert (result.exit_code, Path("one.svg").exists()) == (1, False)
    assert "{name}.svg" in result.stderr


def test_inputs_of_one_name_do_not_share_an_output():
    assert run("reconstruct in/delta/0.csv in/swing/0.csv -o out").exit_code == 0
    assert files_in("out") == ["delta-0.csv.svg", "swing-0.csv.svg"]


def test_no_input_is_replaced_even_through_a_link():
    before = Path("in/delta/0.csv").read_bytes()
    Path("out").mkdir()
    Path("out/1.csv").symlink_to(Path("in/delta/0.csv").resolve())
    assert "replace the input" in run("normals in/delta -o out").stderr
    assert run("normals in -o in").stderr.count("replace the input") == 6
    assert "replace the output" in run("reconstruct in/delta/0.csv -o a.svg --plot a.svg").stderr
    assert Path("in/delta/0.csv").read_bytes() == before


def test_specimens_in_one_file_get_safe_and_distinct_names():
    long_table("long.csv", ["../up", "a/b", "A_B"])
    assert "holds 3 shapes" in run("reconstruct long.csv -o one.svg").stderr
    assert run("reconstruct long.csv -o out").exit_code == 0
    assert files_in("out") == ["A_B-2.svg", "_up.svg", "a_b.svg"]


def test_a_label_image_is_split_on_request():
    labels = np.zeros((40, 60), np.uint8)
    labels[5:20, 5:25], labels[22:37, 30:55] = 1, 2
    Image.fromarray(labels).save("cells.png")
    assert "2 rings" in run("reconstruct cells.png -o cells.svg").output
    areas = [
        row["area"]
        for row in json.loads(run("reconstruct cells.png --split -o out --json").stdout)["results"]
    ]
    assert areas == pytest.approx([300, 375], rel=0.03)


def test_many_sources_move_onto_one_target():
    target = sw.read("in/delta/0.csv")
    for name, turn in ("a", [[0, -1], [1, 0]]), ("b", [[-1, 0], [0, -1]]):
        sw.write(f"{name}.csv", sw.Affine.from_parts(turn, 3.0)(target))
    assert run("register a.csv b.csv in/delta/0.csv -o out").exit_code == 0
    assert files_in("out") == ["a.csv", "a.transform.npz", "b.csv", "b.transform.npz"]
    np.testing.assert_allclose(sw.read("out/b.csv").points, target.points, atol=1e-3)


def test_info_says_how_a_table_was_understood():
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    radii = 10 + rng.normal(0, 0.02, 2000)
    rows = [
        f"{y};{x}".replace(".", ",")
        for x, y in zip(radii * np.cos(angles) + 100, radii * np.sin(angles), strict=True)
    ]
    Path("ring.csv").write_text("\n".join(["Y (mm);X (mm)", *rows]))
    (facts,) = json.loads(run("info ring.csv --json").stdout)["results"]
    assert (facts["points"], facts["dimension"], facts["normals"]) == (2000, 2, False)
    assert facts["from"] == pytest.approx([90, -10], abs=0.1)
    assert facts["spacing"] == pytest.approx(2 * np.pi * 10 / 2000, rel=0.2)
    assert facts["noise"] == pytest.approx(0.02, rel=0.3)
    assert "X (mm)" in facts["columns"]
    assert "2,000" in run("info ring.csv -o facts.csv").output
    assert len(Path("facts.csv").read_text().splitlines()) == 2


def test_info_names_what_would_stop_reconstruction():
    np.savetxt("filled.xyz", np.random.default_rng(0).random((3000, 2)))
    result = run("info filled.xyz")
    assert (result.exit_code, "fill a region" in result.output) == (0, True)


@pytest.mark.parametrize("source", ["in/delta/0.csv", "torus.ply"])
@pytest.mark.parametrize("verb", ["info", "reconstruct", "normals", "distance", "field"])
def test_each_verb_draws_its_result(verb, source):
    options = {"info": "", "distance": "-o out --cells 20", "field": "-o out --cells 20"}.get(verb, "-o out")
    assert run(f"{verb} {source} {options} --plot a.png").exit_code == 0
    with Image.open("a.png") as image:
        assert len(image.convert("RGB").getcolors(1 << 24)) > 50


def test_pictures_of_a_batch_and_of_a_shape_space():
    run("reconstruct in/delta -o out --plot out")
    assert len([name for name in files_in("out") if name.endswith(".plot.png")]) == 3
    run("pca in/delta -o space --components 2 --plot scores.pdf")
    assert Path("scores.pdf").read_bytes().startswith(b"%PDF")


def test_a_distance_field_lies_over_its_image():
    mask = examples.gear_mask(size=90)
    Image.fromarray(mask).save("gear.png")
    run("distance gear.png -o gear.tif")
    with Image.open("gear.tif") as image:
        assert np.mean((np.asarray(image) < 0) == mask) > 0.995
    assert "use .npz" in run("field gear.png --field normal --cells 9 -o a.tif").stderr


def test_a_full_disk_keeps_the_earlier_output():
    Path("out.ply").write_text("earlier")
    limit = "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
    limit += "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); from shapewave.cli import main; main()"
    run("normals torus.ply -o compiled.ply")
    result = subprocess.run(
        [sys.executable, "-c", limit, "normals", "torus.ply", "-o", "out.ply"], capture_output=True, text=True
    )
    assert (result.returncode, Path("out.ply").read_text()) == (1, "earlier")
    assert "out.ply: File too large" in result.stderr
    assert not list(Path().glob(".*"))


def test_completion_offers_verbs_and_choices():
    def offered(words):
        env = {
            "_SHAPEWAVE_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        return CliRunner().invoke(main, [], prog_name="shapewave", env=env).output.split()

    assert offered("shapewave re") == ["plain,reconstruct", "plain,register"]
    assert offered("shapewave register --model a") == ["plain,anisotropic", "plain,affine"]


@pytest.mark.parametrize("quiet", [False, True])
def test_a_terminal_gets_a_progress_bar(quiet):
    import termios

    program = "from shapewave.runtime import jobs; jobs.SECONDS_BEFORE_PROGRESS = 0; "
    program += "from shapewave.cli import main; main()"
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    arguments = [sys.executable, "-c", program, "normals", "in", "-o", "out", *["--quiet"] * quiet]
    subprocess.run(arguments, stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    os.write(terminal, b".")
    assert (b"0/6" in os.read(screen, 1 << 16)) != quiet
    os.close(screen), os.close(terminal)
