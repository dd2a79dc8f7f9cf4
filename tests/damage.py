"""Files that are cut short or have bytes changed, for the tests of every reader."""

import io
import random
import time
import warnings
import zipfile
from contextlib import suppress

import shapewave as sw
from shapewave.errors import holding_warnings

ALPHABETS = (bytes(range(256)), b'0123456789-e., "\n', b"\0\1\x7f\x80\xff")
MOST_SECONDS = 5


def assert_survives_damage(path, *, trials, read=sw.read, alphabets=ALPHABETS, reach=None):
    """The file is read or refused, quickly, and with no warnings but ours. Changes stay in the first `reach` bytes."""
    content, rng = path.read_bytes(), random.Random(0)
    with holding_warnings():
        read(path)  # which also keeps imports and compiling out of the timing
    for trial in range(trials):
        damage = _damaged_inside if content.startswith(b"PK") and trial % 2 else _damaged
        path.write_bytes(damage(content, rng, rng.choice(alphabets), reach))
        start = time.process_time()
        with (
            warnings.catch_warnings(record=True, action="always") as leaked,
            holding_warnings(),
            suppress(sw.InputError),
        ):
            read(path)
        # Python hides a library's own deprecations from users.
        assert not [
            str(x)
            for x in leaked
            if x.category is not DeprecationWarning or "site-packages" not in x.filename
        ]
        assert time.process_time() - start < MOST_SECONDS


def _damaged(content, rng, alphabet, reach):
    if rng.random() < 0.15:
        return content[: rng.randrange(len(content))]
    changed = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        changed[rng.randrange(len(content[:reach]))] = rng.choice(alphabet)
    return bytes(changed)


def _damaged_inside(content, rng, *how):
    """A zip's checksums would hide most damage from the parsers."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        chosen = rng.choice([n for n in old.namelist() if "theme" not in n and "docProps" not in n])
        for name in old.namelist():
            new.writestr(name, _damaged(old.read(name), rng, *how) if name == chosen else old.read(name))
    return file.getvalue()
