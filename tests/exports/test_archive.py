import random
import unicodedata
import zipfile
from io import BytesIO
from pathlib import PurePosixPath

from cbir.exports.archive import zip_entries, zip_photos
from cbir.sources.folder import Folder


def unpacked(blocks):
    with zipfile.ZipFile(BytesIO(b"".join(blocks))) as archive:
        return [(member.filename, archive.read(member)) for member in archive.infolist()]


def renamed(paths):
    return [name for name, _ in unpacked(zip_entries((path, b"") for path in paths))]


def test_photos_keep_their_bytes(tmp_path):
    (tmp_path / "aux").mkdir()
    (tmp_path / "aux/犬.jpg").write_bytes(content := bytes(range(256)) * 5000)
    assert unpacked(zip_photos(Folder(tmp_path), ["aux/犬.jpg"])) == [("_aux/犬.jpg", content)]


def test_only_names_that_would_fail_are_changed():
    names = {
        "2019/Zoë's ~1 (a).jpg": "2019/Zoë's ~1 (a).jpg",
        "console.jpg": "console.jpg",
        "NUL .tar.jpg": "_NUL .tar.jpg",
        'etc./a<>:"|?*\\\n.jpg ': "etc_/a_________.jpg_",
        "../up.jpg": "__/up.jpg",
        "Trip/a.jpg": "Trip/a.jpg",
        "trip/a.jpg": "trip (2)/a.jpg",
        "Trip/A.jpg": "Trip/A (2).jpg",
        "trip/b.jpg": "trip (2)/b.jpg",
        "\xe9.jpg": "\xe9.jpg",
        "e\u0301.jpg": "e\u0301 (2).jpg",
        "x.jpg": "x.jpg",
        "X.JPG/y.jpg": "X.JPG (2)/y.jpg",
        "HOLIDA~1.JPG": "HOLIDA_1.JPG",
        "a" * 251 + ".jpg": "a" * 196 + ".jpg",
    }
    assert renamed(names) == list(names.values())


def test_any_names_unpack_to_separate_files_on_windows_and_macos():
    pieces = [*"aA. :?\xe9\xdf\udcff", "e\u0301", "ss", "con", " (2)", "한" * 40, "😀" * 30]
    choose = random.Random(0)

    def part():
        return "".join(choose.choices(pieces, k=choose.randint(1, 3)))

    paths = ["/".join(part() for _ in range(choose.choice([1, 1, 2, 9]))) for _ in range(400)]
    names = renamed(paths)
    files = {PurePosixPath(unicodedata.normalize("NFD", name).casefold()) for name in names}
    assert len(files) == len(paths)
    assert not files & {folder for file in files for folder in file.parents}
    for name in names:
        assert len(name.encode("utf-16le")) <= 2 * 200
        for piece in name.split("/"):
            assert 0 < len(unicodedata.normalize("NFD", piece).encode()) <= 255
            assert piece == piece.rstrip(". ")
            assert piece.partition(".")[0].rstrip() != "con"
            assert not set(piece) & set(":?")
