"""Files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from shapewave.runtime.signals import scratch


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only if the block ends without an error."""
    target = path.resolve()  # write through a link, as open() does
    try:
        if target.is_file():
            target.open("ab").close()  # renaming would replace a file that is protected from writing
        with scratch(target.with_name(f".shapewave-{os.urandom(8).hex()}.part")) as draft:
            with draft.open("xb") as file:
                yield file
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
