"""Checks from within a clean install, of the `core` or with its `extras`. check_release.py runs this."""

import ast
import base64
import json
import re
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import roifile
import scipy.io
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image

import shapewave as sw
from shapewave import examples
from shapewave.io.formats import READERS

REQUIRED = [Requirement(line) for line in metadata.requires("shapewave")]
NEED_EXTRAS = {".e57": "e57", ".las": "las", ".laz": "las", ".nii": "nifti", ".nii.gz": "nifti"}


def check_imports():
    modules = set()
    for path in Path(sw.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    modules -= {*sys.stdlib_module_names, "shapewave", "trimesh"}  # only to_trimesh imports it
    modules -= {"torch", "triton"}  # only shapewave.torch imports them
    owners = metadata.packages_distributions()
    used = {canonicalize_name(owners.get(module, [module])[0]) for module in modules}
    declared = {canonicalize_name(need.name) for need in REQUIRED if not need.marker}
    assert used == declared, f"undeclared: {used - declared}; unused: {declared - used}"


def check_licences():
    """As each package states its own. Libraries that a wheel bundles are not looked at."""
    for package in metadata.distributions():
        fields = package.metadata
        stated = [line for line in fields.get_all("Classifier", []) if line.startswith("License")]
        stated += [fields.get("License-Expression", ""), fields.get("License", "").partition("\n")[0]]
        assert not re.search(r"\bA?GPL|GNU (Affero )?General", " ".join(stated)), (package.name, stated)


def write_samples():
    """A file of each core format, as sample.EXTENSION."""
    mask = examples.gear_mask() > 0
    ring = examples.fish_rings()["body"]
    corners, faces = np.eye(4, 3), np.array([[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]])
    for name in ("csv", "xyz", "npy", "npz"):
        sw.write(f"sample.{name}", examples.torus())
    for name in ("ply", "obj", "off", "stl", "glb"):
        sw.write(f"sample.{name}", sw.Mesh(vertices=corners, faces=faces, support=np.ones(4), closed=True))
    for name in ("png", "jpg", "jpeg", "gif", "bmp"):
        Image.fromarray(mask).convert("L").save(f"sample.{name}")
    for name in ("tif", "tiff"):
        Image.fromarray(mask.astype("u1")).save(f"sample.{name}", compression="tiff_lzw")
    np.pad(corners, [(0, 0), (0, 1)]).astype("<f4").tofile("sample.bin")
    for name in ("fcsv", "mrk.json"):
        sw.write_landmarks(f"sample.{name}", [sw.Shape(corners)])
    scipy.io.savemat("sample.mat", {"points": ring})
    roifile.ImagejRoi.frompoints(100 * ring + 200).tofile("sample.roi")
    with zipfile.ZipFile("sample.zip", "w") as archive:
        archive.write("sample.roi")
    write_workbook(ring)

    rows = "".join(f"{x}\t{y}\n" for x, y in ring)
    texts = {
        **dict.fromkeys(["tsv", "txt", "dat"], "# côté gauche, mesuré à l'été\n" + rows),
        "pwn": Path("sample.xyz").read_text(),
        "tps": f"LM={len(ring)}\n{rows}ID=fish\n",
        "pcd": "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 3\nHEIGHT 1\nPOINTS 3\nDATA ascii\n0 0 1\n0 1 0\n1 0 0\n",
        "svg": '<svg xmlns="http://www.w3.org/2000/svg"><style>circle {fill: red}</style><circle r="9"/></svg>',
        **dict.fromkeys(["geojson", "json"], '{"type":"Polygon","coordinates":[[[0,0],[1,0],[0,1],[0,0]]]}'),
        "gltf": as_gltf(Path("sample.glb").read_bytes()),
    }
    for name, text in texts.items():
        Path(f"sample.{name}").write_text(text, encoding="cp1252")  # which has to be detected


def write_workbook(points):
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    rows = "".join(f"<row><c><v>{x}</v></c><c><v>{y}</v></c></row>" for x, y in points)
    parts = {
        "_rels/.rels": f'<Relationships><Relationship Id="a" Type="{office}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook xmlns:r="{office}"><sheets><sheet name="a" r:id="a"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f'<Relationships><Relationship Id="a" Type="{office}/worksheet" '
        'Target="worksheets/a.xml"/></Relationships>',
        "xl/worksheets/a.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    with zipfile.ZipFile("sample.xlsx", "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)


def as_gltf(glb):
    end = 20 + int.from_bytes(glb[12:16], "little")
    tree = json.loads(glb[20:end])
    data = base64.b64encode(glb[end + 8 :]).decode()
    tree["buffers"][0]["uri"] = f"data:application/octet-stream;base64,{data}"
    return json.dumps(tree)


def check_core_formats():
    write_samples()
    for extension in READERS.keys() - NEED_EXTRAS.keys():
        assert len(sw.read(f"sample{extension}").points) >= 3, extension


def check_advice(extra, *arguments):
    """That the command fails, and says to install just what the extra would."""
    need = next(need for need in REQUIRED if need.marker and str(need.marker) == f'extra == "{extra}"')
    name = f'"{need.name}[{",".join(need.extras)}]"' if need.extras else need.name
    done = subprocess.run([sys.executable, "-m", "shapewave", *arguments], capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert done.stderr.endswith(f"pip install {name}\n"), done.stderr


def check_missing_extras():
    for extension, extra in NEED_EXTRAS.items():
        Path(f"extra{extension}").write_bytes(b"never parsed")
        check_advice(extra, "info", f"extra{extension}")
    header = Path("sample.pcd").read_bytes().partition(b"ascii")[0]
    sizes = np.array([39, 36], "<u4").tobytes()
    literals = b"".join(b"\x0b" + row.tobytes() for row in np.eye(3, dtype="<f4"))
    Path("extra.pcd").write_bytes(header + b"binary_compressed\n" + sizes + literals)
    check_advice("pcd", "info", "extra.pcd")


def check_extras():
    import distributed  # noqa: F401
    import laspy
    import nibabel

    scan = laspy.create()
    scan.x, scan.y, scan.z = np.eye(4, 3).T
    scan.write("extra.laz")
    nibabel.Nifti1Image(np.pad(np.ones((4, 4, 4), "u1"), 2), np.eye(4)).to_filename("extra.nii.gz")
    for name in ("extra.laz", "extra.nii.gz", "extra.pcd"):
        assert len(sw.read(name).points) >= 3, name


if __name__ == "__main__":
    checks = {
        "core": [check_imports, check_core_formats, check_missing_extras],
        "extras": [check_licences, check_extras],
    }
    for check in checks[sys.argv[1]]:
        check()
