"""Excel workbooks. A sheet is read as the text table that Excel would save, so the same rules hold."""

import csv
import io
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from xml.parsers import expat

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from shapewave.errors import InputError, naming
from shapewave.geometry.shape import Shape
from shapewave.io.columns import find_roles
from shapewave.io.damage import refusing
from shapewave.io.limits import open_zip
from shapewave.io.options import ReadOptions
from shapewave.io.tables.delimited import NoRowsError, read_delimited
from shapewave.io.tables.text import finished, shapes_from_columns

MAX_CELLS = 20_000_000
MAX_EMPTY_CELLS = 2_000_000  # in a sheet that is almost all empty
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def read_workbook(path: Path, options: ReadOptions) -> Shape | list[Shape]:
    """The tables on the visible sheets. If some name x and y, the others are taken for notes."""
    tables = {}
    for name, text in _sheets(path).items():
        with naming(f"sheet {name!r}"), suppress(NoRowsError):
            tables[name] = read_delimited(text, {})
    tables = {name: table for name, table in tables.items() if "x" in find_roles(table)} or tables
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


def _sheets(path: Path) -> dict[str, bytes]:
    with path.open("rb") as file:
        if file.read(4) == COMPOUND_FILE:
            raise InputError("it needs a password, or is an old .xls; save it as a plain .xlsx")
        with refusing("this is not a whole .xlsx workbook"):
            with open_zip(file) as archive:
                _check_sizes(archive)
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            return {
                sheet.name: _as_text(book, sheet.name)
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            }


def _as_text(book: CalamineWorkbook, name: str) -> bytes:
    text = io.StringIO()
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    csv.writer(text, delimiter="\t").writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).splitlines())


def _check_sizes(archive: zipfile.ZipFile) -> None:
    """calamine allocates a sheet's whole rectangle, and ends the process if it cannot."""
    cells = 0
    for entry in archive.infolist():
        extent = _Extent(entry.file_size)
        parser = expat.ParserCreate()
        parser.StartElementHandler = extent.meet
        try:
            with archive.open(entry) as part:
                parser.ParseFile(part)
        except expat.ExpatError:
            if extent.row or entry.filename.lower().endswith(".xml"):  # other parts are pictures and the like
                raise
        area = extent.height * extent.width
        cells += area
        if cells > MAX_CELLS:
            raise InputError(f"its sheets span more than the limit of {MAX_CELLS:,} cells; {extent}")
        if area > max(MAX_EMPTY_CELLS, 100 * extent.filled):
            raise InputError(f"a sheet is almost all empty, but {extent}; delete the stray cells")


class _Extent:
    """How far from A1 the values in a sheet's XML reach. A row or a cell with no address follows the last."""

    def __init__(self, n_bytes: int) -> None:
        self.n_bytes = n_bytes
        self.row = self.column = self.height = self.width = self.filled = 0

    def __str__(self) -> str:
        return f"values reach row {self.height:,} and column {self.width:,}"

    def meet(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c" and "r" in attributes:
            address = re.fullmatch(r"([A-Z]{1,3})([1-9]\d{0,6})", attributes["r"].upper())
            if not address:
                raise ValueError(f"{attributes['r'][:20]!r} is no cell")
            self.row, self.column = int(address[2]), 0
            for letter in address[1]:
                self.column = 26 * self.column + ord(letter) - ord("A") + 1
        elif tag == "c":
            self.column += 1
        elif tag in ("v", "is"):
            self.height, self.width = max(self.height, self.row), max(self.width, self.column)
            self.filled += 1
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif tag == "sst" and int(attributes.get("uniqueCount", 0)) > self.n_bytes:
            raise ValueError("it claims more strings than it holds")
