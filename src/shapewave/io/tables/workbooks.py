"""Excel workbooks. A sheet is read as the text table that Excel would save, so the same rules hold."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from unicodedata import normalize

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from shapewave.errors import InputError, naming
from shapewave.geometry.shape import Shape
from shapewave.io.damage import refusing
from shapewave.io.limits import open_zip
from shapewave.io.options import ReadOptions
from shapewave.io.roles import find_roles
from shapewave.io.tables.delimited import NoRowsError, read_delimited
from shapewave.io.tables.shapes import finished, shapes_from_columns

MAX_CELLS = 20_000_000
MAX_EMPTY_CELLS = 2_000_000  # in a sheet that is almost all empty
FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]{0,99}?\br="([A-Z]{1,3})(\d{1,7})"[^<>/]{0,99}>\s*<[^/]')
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def read_workbook(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    """The tables on the visible sheets. If some name x and y, the others are taken for notes."""
    tables = {}
    for name, text in sheets_of(path):
        with naming(f"sheet {name!r}"), suppress(NoRowsError):
            tables[name] = read_delimited(text, {})
    tables = {name: table for name, table in tables.items() if find_roles(table)} or tables
    if not tables:
        raise InputError("no visible sheet has rows of two or more numbers")
    options.notes["sheet"] = ", ".join(tables)
    shapes = []
    for name, table in tables.items():
        with naming(f"sheet {name!r}"):
            found = shapes_from_columns(table, options.notes)
        sheet = name if len(tables) > 1 else None  # one specimen's name, or the class of several
        shapes += [s.replace(label=s.label or sheet) if s.name else s.replace(name=name) for s in found]
    return finished(shapes, options)


def sheets_of(path: Path) -> Iterator[tuple[str, bytes]]:
    with path.open("rb") as file:
        if file.read(4) == COMPOUND_FILE:
            raise InputError("it needs a password, or is an old .xls; save it as a plain .xlsx")
        with refusing("this is not a whole .xlsx workbook"):
            with open_zip(file) as archive:
                cells = sum(_area(archive, name) for name in archive.namelist() if name.endswith(".xml"))
            if cells > MAX_CELLS:
                raise InputError(f"its sheets span {cells:,} cells, more than the limit of {MAX_CELLS:,}")
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            for sheet in book.sheets_metadata:
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
                    values, text = book.get_sheet_by_name(sheet.name, load_merged_cells=False), io.StringIO()
                    rows = (map(_cell, row) for row in values.to_python(skip_empty_area=False))
                    csv.writer(text, delimiter="\t").writerows(rows)
                    yield sheet.name, normalize("NFC", text.getvalue()).encode()


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).splitlines())


def _area(archive: zipfile.ZipFile, name: str) -> int:
    """Of the rectangle from A1 to a sheet's last value, all of which calamine allocates, up to 3 GB."""
    height = width = filled = 0
    with archive.open(name) as part:
        while chunk := part.read(1 << 22):
            for letters, row in FILLED_CELL.findall(chunk):
                column = reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
                height, width, filled = max(height, int(row)), max(width, column), filled + 1
    if height * width > max(MAX_EMPTY_CELLS, 100 * filled):
        raise InputError(f"a sheet has a stray value as far as row {height:,} or column {width:,}; delete it")
    return height * width
