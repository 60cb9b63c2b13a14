import pytest

from cbir import CbirError
from cbir.datasets.classes import choose_classes, classes_from_folders
from cbir.datasets.label_file import read_label_file

PATHS = ["a/1.jpg", "a/x, y.jpg", "b/été.jpg", "b/4.jpg"]
CLEAN = 'path,class\na/1.jpg,sea\n"a/x, y.jpg",sea\nb/été.jpg,007\na/1.jpg,007\n'
CLASSES = {"sea": [0, 1], "007": [0, 2]}


@pytest.fixture
def read(tmp_path):
    def read(text, paths=PATHS, skipped=(), root=tmp_path):
        (tmp_path / "l.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_label_file(tmp_path / "l.csv", root, paths, skipped)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "path;class\na/1.jpg;sea\na/x, y.jpg;sea\nb/été.jpg;007\na/1.jpg;007\n",
        "sep=\t\npath\tclass\na/1.jpg\tsea\na/x, y.jpg\tsea\nb/été.jpg\t007\na/1.jpg\t007\n",
        CLEAN.replace("/", "\\"),
        CLEAN.replace("a/", "./a/").replace("jpg", "JPG"),
        CLEAN.replace("path,class", " Path , CLASS "),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",sea", ", sea\u00a0"),
        CLEAN.replace("é", "e\u0301"),
        "My labels,\n\n" + CLEAN + "\ufeff" + CLEAN + "b/4.jpg,\n",
        'n,class,path\n1,sea,a/1.jpg\n2,sea,"a/x, y.jpg"\n3,007,b/été.jpg\n4,007,a/1.jpg\n',
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text) == CLASSES


def test_paths_may_be_absolute_or_start_at_the_file(read, tmp_path):
    text = f"path,class\nimages/1.jpg,c\n{tmp_path}/images/2.jpg,c\n3.jpg,c\n"
    assert read(text, ["1.jpg", "2.jpg", "3.jpg"], root=tmp_path / "images") == {"c": [0, 1, 2]}


def test_a_name_that_is_not_utf8_can_be_labelled(read):
    assert read(b"path,class\n\xe9.jpg,c\n", ["\udce9.jpg"]) == {"c": [0]}


def test_labels_of_skipped_photos_are_dropped_aloud(read, capsys):
    assert read(CLEAN + "bad.jpg,sea\n", skipped=["bad.jpg"]) == CLASSES
    assert "1 label" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "\nnope.jpg,sea\n", "line 7: 'nope.jpg' names no photo"),
        (CLEAN + ",sea\n", "line 6: '' names no photo"),
        (CLEAN + "b/4.jpg,sea,sky\n", "line 6: there are more cells"),
        (CLEAN + "b/4.jpg,Sea\n", "line 6: the class 'Sea' is spelt 'sea' on line 2"),
        (CLEAN + 'b/4.jpg,"sea\na/1.jpg,sky\n', "line 6: .* quote"),
        (CLEAN.encode("cp1252"), "line 4: this is not UTF-8"),
        (CLEAN.encode("utf-16"), "line 1: this is not UTF-8"),
        ("a/1.jpg,sea\n", "line 1: there is no header"),
        ("", "line 1: there is no header"),
        ("path,class\n", "gives no photo a class"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, text, message):
    with pytest.raises(CbirError, match=message):
        read(text)


def test_a_loose_path_that_fits_two_photos_is_refused(read):
    with pytest.raises(CbirError, match="several photos"):
        read("path,class\na.JPG,c\n", ["a.jpg", "A.jpg"])


def test_classes_from_folders_and_choosing_among_them():
    classes = classes_from_folders(["sea/1.jpg", "top.jpg", "sea/deep/2.jpg", "sky/3.jpg"])
    assert classes == {"sea": [0, 2], "sky": [3]}
    assert choose_classes(classes, None) == {"sea": [0, 2]}
    for name, message in (("sky", "has one photo"), ("see", "no class 'see'.* sea")):
        with pytest.raises(CbirError, match=message):
            choose_classes(classes, [name])


GRADED = """path,class,grade,x0,y0,x1,y1
a/1.jpg,sea,junk,,,,
a/1.jpg,sea,Relevant,0.1,0.1,0.2,0.2
a/1.jpg,sea,,0.5,0,1,0.5
b/4.jpg,sea,junk,0,0,1,1
b/été.jpg,sea,irrelevant
b/été.jpg,sky,junk
"""


@pytest.mark.parametrize("text", [GRADED, GRADED.replace(",", ";").replace("0.", "0,")])
def test_the_best_grade_and_the_largest_box_count(read, text):
    (sea,) = read(text).values()
    assert (sea, sea.junk, sea.boxes) == ([0], [3], {0: (0.5, 0, 1, 0.5)})


@pytest.mark.parametrize(
    "cells", ["great", "0.5", ",10,10,90,90", ",0,0,1", ",0.5,0,0.1,1", ",a,b,c,d"]
)
def test_a_wrong_grade_or_box_names_its_line(read, cells):
    with pytest.raises(CbirError, match=r"line 8: a (grade|box)"):
        read(f"{GRADED}b/4.jpg,sky,{cells}")


@pytest.mark.parametrize(
    "text",
    [
        "path,class,grade\na/1.jpg,c,query\nb/4.jpg,c,Good\nb/été.jpg,c,junk\n",
        "path,class,role\na/1.jpg,c,query\na/1.jpg,c,ok\nb/4.jpg,c,good\nb/été.jpg,c,unclear\n",
        "path;class;is_query;relevance\na/1.jpg;c;TRUE;\nb/4.jpg;c;FALSE;2,0\nb/été.jpg;c;;-1\n",
        "query,path,grade\na/1.jpg,b/4.jpg,2\na/1.jpg,b/été.jpg,junk\na/1.jpg,a/1.jpg,0\n",
    ],
)
def test_queries_and_grades_as_benchmarks_write_them(read, text):
    (members,) = read(text).values()
    assert (members.queries, members.gains, members.junk) == ([0], {0: 1, 3: 2}, [2])


def test_a_class_without_a_query_is_left_out_if_others_have_one(read, capsys):
    classes = read("path,class,query,note\na/1.jpg,c,x\nb/4.jpg,c\na/1.jpg,d\nb/4.jpg,d\n")
    assert [*choose_classes(classes, None)] == ["c"]
    told = capsys.readouterr().err
    assert "no query: d" in told
    assert "Ignoring these columns of l.csv: note" in told
    with pytest.raises(CbirError, match=r"line 2: .* yes or no"):
        read("path,class,query\na/1.jpg,c,b/4.jpg\n")


def test_junk_outweighs_a_grade_and_an_idle_query_is_named(read, capsys):
    rows = "a/1.jpg,b/4.jpg,1,\na/1.jpg,b/été.jpg,1,junk\nb/4.jpg,a/1.jpg,junk,\n"
    (members,) = read("query,path,grade,role\n" + rows).values()
    assert (members.gains, members.junk) == ({0: 1, 3: 1}, [2])
    assert "Leaving out b/4.jpg" in capsys.readouterr().err
