"""Build the last commit, and use it from clean, read-only environments. `make check-release` runs this.

As root, the installs are used as `nobody`, who must be able to run this script's Python.
"""

import os
import pwd
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
NOBODY = pwd.getpwnam("nobody")
AS_USER = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}


def run(*command, **options):
    print("$", *command, flush=True)
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def build(clone, dist):
    """The wheel, once it and the sdist are seen to hold the right files."""
    tracked = set(run("git", "ls-files", cwd=clone).stdout.splitlines())
    (clone / "notes.txt").write_text("A stray file, which must not be packed.")
    run(Path(sys.executable).with_name("uv"), "build", "-o", dist, cwd=clone)  # the wheel is of the sdist
    (sdist,), (wheel,) = dist.glob("*.tar.gz"), dist.glob("*.whl")
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    wanted = tracked - {".ci/run", ".python-version"} | {"PKG-INFO"}
    assert packed == wanted, f"the sdist differs in {packed ^ wanted}"
    with zipfile.ZipFile(wheel) as archive:
        packed = {f"src/{name}" for name in archive.namelist() if ".dist-info/" not in name}
    wanted = {name for name in tracked if name.startswith("src/")}
    assert packed == wanted, f"the wheel differs in {packed ^ wanted}"
    return wheel


def install(requirement, folder):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", requirement)
    run("chmod", "-R", "a-w", folder)
    return folder / "bin"


def user_folder(path):
    path.mkdir()
    if AS_USER:
        shutil.chown(path, NOBODY.pw_uid)
    return path


def use(home, folder, *command):
    return run(*command, cwd=folder, env={"HOME": str(home)}, **AS_USER)


def demo_compiles(programs, home, folder):
    """Run the demo and check its figures. Whether it said that it was compiling."""
    done = use(home, user_folder(folder), programs / "shapewave", "demo", "-o", "out")
    for number in (1, 2, 3):
        assert (folder / f"out/fig{number}.png").read_bytes().startswith(b"\x89PNG")
    return "compiling" in done.stderr


def main(top):
    top.chmod(0o755)
    run("git", "clone", CHECKOUT, clone := top / "clone")
    wheel, inside = build(clone, top / "dist"), clone / "scripts/check_install.py"

    programs, home = install(wheel, top / "from-wheel"), user_folder(top / "home")
    use(home, home, programs / "python", inside, "core")
    assert demo_compiles(programs, home, top / "first")
    assert any(home.rglob("*.nbi")), "Numba's cache is not in HOME"
    assert not demo_compiles(programs, home, top / "second")

    run("chmod", "-R", "u+w", programs.parent)
    run(programs / "pip", "install", f"{wheel}[cluster,formats]")
    use(home, home, programs / "python", inside, "extras")

    programs = install(f"git+{clone.as_uri()}", top / "from-git")
    (home := top / "read-only-home").mkdir(0o555)
    assert demo_compiles(programs, home, top / "homeless")
    print("The release passes.")


if __name__ == "__main__":
    os.environ.pop("PYTHONPATH", None)
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
