"""The glTF container: a JSON tree, and the arrays that it describes in buffers."""

import base64
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from shapewave.arrays import Array
from shapewave.errors import InputError
from shapewave.geometry.parts import MAX_POINTS

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
GLB_HEADER = struct.Struct("<4sIII4s")  # "glTF", version, file length, and the JSON chunk's length and type


class Document:
    def __init__(self, data: bytes, folder: Path) -> None:
        self._folder, self._chunk = folder.resolve(), b""
        self._buffers: dict[str, bytes] = {}
        if data.startswith(b"glTF"):
            _, _, length, json_length, _ = GLB_HEADER.unpack_from(data)
            if length > len(data):
                raise InputError(f"the file ends before the {length:,} bytes its header lists")
            end = GLB_HEADER.size + json_length
            data, self._chunk = data[GLB_HEADER.size : end], data[end + 8 :]
        self.tree: dict[str, Any] = json.loads(data)

    def array(self, index: int) -> Array:
        """An accessor's values (n, width). Normalised integers become fractions."""
        accessor = self.tree["accessors"][index]
        count, width = accessor["count"], WIDTHS[accessor["type"]]
        kind = np.dtype(COMPONENTS[accessor["componentType"]])
        if "bufferView" in accessor:
            values = self._view(accessor, kind, count, width)
        elif count <= MAX_POINTS:
            values = np.zeros((count, width), kind)
        else:
            raise InputError(f"an array has {count:,} rows, and the limit is {MAX_POINTS:,}")
        if sparse := accessor.get("sparse"):
            row_kind = np.dtype(COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._view(sparse["indices"], row_kind, sparse["count"], 1)[:, 0]
            values = values.copy()
            values[rows] = self._view(sparse["values"], kind, sparse["count"], width)
        return np.maximum(values / np.iinfo(kind).max, -1) if accessor.get("normalized") else values

    def _view(self, source: dict[str, Any], kind: np.dtype[Any], count: int, width: int) -> Array:
        view = self.tree["bufferViews"][source["bufferView"]]
        start, offset = view.get("byteOffset", 0), source.get("byteOffset", 0)
        data = memoryview(self._buffer(view["buffer"]))[start : start + view["byteLength"]]
        size = width * kind.itemsize
        stride = view.get("byteStride") or size
        if offset < 0 or stride < size or offset + (count - 1) * stride + size > len(data):
            raise InputError(f"a buffer ends before the {count:,} rows that are listed for it")
        return np.ndarray((count, width), kind, data, offset, (stride, kind.itemsize))

    def _buffer(self, index: int) -> bytes:
        uri = self.tree["buffers"][index].get("uri")
        if uri is None:
            return self._chunk
        if uri not in self._buffers:
            inline = uri.startswith("data:")
            self._buffers[uri] = base64.b64decode(uri.partition(",")[2]) if inline else self._beside(uri)
        return self._buffers[uri]

    def _beside(self, uri: str) -> bytes:
        name = Path(unquote(uri))
        # Names are judged before links are resolved, since merely looking up //host/share makes a connection.
        local = not (urlsplit(uri).scheme or name.anchor)
        if not (local and (path := (self._folder / name).resolve()).is_relative_to(self._folder)):
            raise InputError(f"its data is at {uri[:80]!r}, outside the file's own folder")
        if not path.is_file():
            raise InputError(
                f"its data file {str(name)[:80]!r} is missing, or is in a zip, where it cannot be reached; "
                "put the two in one folder, or use .glb"
            )
        return path.read_bytes()
