"""Which columns are the coordinates, as other programs name them, and which lines are comments."""

import numpy as np
import pytest

import shapewave as sw

TABLE = np.random.default_rng(0).random((6, 12)).round(3)
SQUARE = ["0.5,0.5", "4.5,0.5", "4.5,3.5", "0.5,3.5"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.csv"


def with_header(path, header, delimiter=","):
    table = TABLE[:, : header.count(delimiter) + 1]
    np.savetxt(path, table, "%.3f", delimiter, header=header, comments="", encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("area,centroid_x,centroid_y", [1, 2]),
        ("area,y_centroid,x_centroid,z_centroid", [2, 1, 3]),
        ("area,cy,cx", [2, 1]),
        ("score,tip_y,tip_x", [2, 1]),
        ("Centroid X um,Centroid Y um,Area", [0, 1]),
        ("Nucleus: Area,Centroid X µm,Centroid Y µm", [1, 2]),
        (" ,Area,XM,YM,X,Y,BX,BY,Width,Height", [4, 5]),
        ("Area,BX,BY,XM,YM,Height", [3, 4]),
        ("AreaShape_Center_X,AreaShape_Center_Y,Location_Center_X,Location_Center_Y", [2, 3]),
        (
            "AreaShape_BoundingBoxMinimum_X,AreaShape_BoundingBoxMinimum_Y,AreaShape_Center_X,AreaShape_Center_Y",
            [2, 3],
        ),
        ("area,centroid-0,centroid-1,bbox-0,bbox-1,centroid_local-0,centroid_local-1", [2, 1]),
        ("index,axis-0,axis-1,axis-2", [3, 2, 1]),
        ("Area,Centroid_1,Centroid_2", [1, 2]),
        ("Points:2,Points:0,Points:1", [1, 2, 0]),
        ("row,col,value", [1, 0]),
        ("Row,Column,Position X [µm],Position Y [µm]", [2, 3]),
        ("x_err,y_err,x_mm,y_mm", [2, 3]),
        ("x_px,y_px,x,y,height", [2, 3]),
        ("North,East,Height", [1, 0, 2]),
        ("Easting,Northing,Height", [0, 1, 2]),
        ("Easting (m),Northing (m),Antenna height,Elev.", [0, 1, 3]),
        ("Northing_ft,Easting_ft,Height,Elevation_ft", [1, 0, 3]),
        ("P,N,E,Z,D", [2, 1, 3]),
        ("X (North),Y (East),H", [1, 0, 2]),
        ("lon,lat,Height RMS,Altitude MSL", [0, 1, 3]),
        ("Pt,E,N,RL", [1, 2, 3]),
        ("UTM_N,UTM_E", [1, 0]),
        ("Hochwert,Rechtswert,Höhe", [1, 0, 2]),
        ("long,lat", [0, 1]),
        ("lat,lng", [1, 0]),
        ("decimalLatitude,decimalLongitude,count", [1, 0]),
        ("GPS Lat,GPS Lon,GPS Alt", [1, 0, 2]),
        ("V1,V2,V3", [0, 1, 2]),
        ("Leaf outline,,", [0, 1, 2]),
        ("# by Ann, in May", [0, 1]),
    ],
)
def test_coordinates_are_found_by_name(path, header, columns):
    assert np.array_equal(sw.read(with_header(path, header)).points, TABLE[:, columns])


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("area,perimeter,solidity", "cannot tell which columns.*'area'"),
        ("area,V1,V2", "cannot tell"),
        ("u,v,x_err,y_err", "cannot tell"),
        ("x,z", "cannot tell"),
        ("head_x,head_y,tail_x,tail_y", "several x and y columns.*'head_x' and 'tail_x'"),
        ("Easting,Northing,lon,lat", "several x and y"),
        ("x_px,y_px,x_mm,y_mm", "'x_px' and 'x_mm', could both be x"),
        ("E,N,Ortho height,Ellipsoidal height", "could both be z"),
    ],
)
def test_named_columns_are_never_taken_by_position(path, header, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.read(with_header(path, header))


def test_between_spaces_a_title_is_no_header(path):
    for title in ("NACA airfoil", "Scan of skull"):
        assert np.array_equal(sw.read(with_header(path, title, " ")).points[:, :2], TABLE[:, :2])
    with pytest.raises(sw.InputError, match="cannot tell"):
        sw.read(with_header(path, "area perimeter solidity", " "))
    path.write_text("Y (mm) X (mm)\n1 2\n3 4\n")
    assert sw.read(path).points.tolist() == [[2, 1], [4, 3]]


@pytest.mark.parametrize("extra", ["Nz", "nx", "Ny,Nz", "r", "R,r", "Nz,nz"])
def test_part_of_a_normal_or_colour_is_an_attribute(path, extra):
    shape = sw.read(with_header(path, f"//X,Y,Z,{extra}"))
    assert (shape.normals, list(shape.attributes)) == (None, extra.split(","))
    sw.write(path, shape.replace(normals=TABLE[:, 9:]))
    assert np.array_equal(sw.read(path).normals, TABLE[:, 9:])


@pytest.mark.parametrize("header", ["specimen,x,y", "# specimen,x,y", "# no header"])
@pytest.mark.parametrize("names", ["A1|#2|A3", "#1|#2", "#b|c|%d|//e", "# 1|#2b|c"])
def test_names_that_start_like_comments(path, header, names):
    comments = ["# a note", "#note", "#note,,", "# old,1,2", "## specimen,x,y", "% one, two, three"]
    lines = [header]
    for name in names.split("|"):
        lines += [*(f"{name},{point}" for point in SQUARE), *comments]
    path.write_text("\n".join(lines))
    assert [(shape.name, len(shape)) for shape in sw.read_many(path)] == [(n, 4) for n in names.split("|")]


def test_a_marked_name_may_fill_the_lines_that_are_judged(path):
    path.write_text("specimen,x,y\n" + "#1,0.5,2\n" * 400 + "2,1.5,2\n" * 400)
    assert [(shape.name, len(shape)) for shape in sw.read_many(path)] == [("#1", 400), ("2", 400)]


def test_rows_of_numbers_can_be_commented_out(path):
    path.write_text("x,y\n#7,7\n1,2\n# 8,8\n3,4\n%9,9\n")
    assert sw.read(path).points.tolist() == [[1, 2], [3, 4]]
    for text in ("# 1 2\n# 3 4\n", "#1.5,2,3\n#3.5,4,5\n"):
        path.write_text(text)
        with pytest.raises(sw.InputError, match="no rows"):
            sw.read(path)


def test_names_like_comments_read_back(path):
    names = ["# a", "#b", "% 5"]
    sw.write_landmarks(path, [sw.Shape(TABLE[:, :2], name=name) for name in names])
    assert [shape.name for shape in sw.read_landmarks(path)] == names
