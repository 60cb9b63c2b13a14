"""Telling photo formats apart, by content first and by suffix only where content cannot."""

import re
from pathlib import PurePath

from cbir.errors import CbirError

HEAD_BYTES = 64

_PHOTO_SUFFIX = re.compile(
    r"\.(jpe?g|jpe|jfif|mpo|a?png|webp|tiff?|btf|bmp|gif|hei[cf]s?|hif|avifs?|jxl"
    r"|jp[2fx]|j2[ck]|jpc|jph|ps[db]|p[abgnp]m)"
)
_UNSUPPORTED_SUFFIX = re.compile(
    r"\.(afphoto|bpg|cin|clip|cpt|dcm|dds|djvu|dpx|emf|exr|fits?|flif|hdp|hdr|icns|ico|iff|jls|jng"
    r"|jxr|kra|ora|pcd|pct|pcx|pdn|pfm|pict|psp|pspimage|pxd|qoi|ras|sgi|svgz?|tga|wbmp|wdp|wmf"
    r"|xbm|xcf|xpm)"
)
_RAW_SUFFIX = re.compile(
    r"\.(3fr|arw|cr[23w]|dcr|dng|erf|fff|iiq|k25|kdc|mef|mos|mrw|nef|nrw|orf|pef|raf|rw[2l]"
    r"|sr[2fw]|x3f)"
)
_OTHER_SUFFIXES = {
    "video": (
        "360 3g2 3gp 3gpp asf avi braw crm divx dv f4v flv hevc insv lrf lrv m2t m2ts m2v m4v mkv"
        " mod mov mp mp4 mpe mpeg mpg mts mxf ogv qt r3d rm rmvb tod ts vob webm wmv"
    ),
    "sound file": "aac ac3 aif aiff amr ape caf flac m4a m4b mid midi mp3 oga ogg opus wav wma",
    "document": (
        "ai doc docx eml eps epub htm html indd key md mobi numbers odg odp ods odt pages pdf pps"
        " ppsx ppt pptx ps pub rst rtf tex txt xls xlsx xps"
    ),
    "sidecar": "aae acr arp cof comask cop cos cot dop lrprev mie on1 pp3 srt thm vtt xmp",
    "archive": "7z bz2 cab dmg gz iso livp lz4 rar tar tbz2 tgz txz xz zip zst",
    "catalogue": "apdb cocatalogdb cosessiondb lrcat lrcat-shm lrcat-wal lrcat-journal",
    "data file": (
        "arrow cfg ckpt csv ctg cube db db-journal db-shm db-wal dcp gpx h5 hdf5 icc icm ini json"
        " jsonl kml kmz log lrtemplate mat md5 npy npz onnx otf parquet pkl plist pt pth"
        " safetensors sha256 sqlite sqlite-shm sqlite-wal sqlite3 tfrecord toml tsv ttf woff woff2"
        " xml yaml yml"
    ),
    "program": "apk bat css deb dll dylib exe ipynb jar js msi pkg ps1 py pyc rpm sh so",
    "shortcut": "desktop lnk url webloc",
}
_OTHER_KINDS = {
    f".{suffix}": kind for kind, suffixes in _OTHER_SUFFIXES.items() for suffix in suffixes.split()
}
_PATTERNS = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",  # the sizes of its known headers
    "AVIF": rb"....ftyp(avi[fs]|(m[is]f[12]|miaf|MA1[AB])....(....)*avi[fs])",
    "HEIC": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f[12]|miaf|MiH[ABE]|avc[is]|jpeg|vvic)",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    "JPEG 2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  \r\n\x87\n",
    "PSD": rb"8BPS\0[\1\2]",
    "PNM": rb"P[1-6f]\s+(#|\d+\s+(#|\d+\s))|P7\n(#|WIDTH|HEIGHT|DEPTH|MAXVAL|TUPLTYPE)",
    "RAW": (
        rb"II\*\0....CR\x02|....ftypcrx |II\x1a\0\0\0HEAPCCDR"  # Canon
        rb"|FUJIFILMCCD-RAW|IIR[OS]\x08\0|MMOR\0\0|IIU\0|\0MRM|FOVb"
    ),
    "TIFF": rb"II[*+]\0|MM\0[*+]",
}
_SIGNATURES = {kind: re.compile(pattern, re.DOTALL) for kind, pattern in _PATTERNS.items()}


class UnreadablePhoto(CbirError):
    """A file gives no picture. The message is a short reason, without the file's name."""


class UnsupportedPhoto(UnreadablePhoto):
    """A file that may well be sound is of a kind, the argument, that is not read."""

    def __str__(self) -> str:
        return f"{self.args[0]} is unsupported"


def format_of(head: bytes) -> str | None:
    """The format of a file that starts with these bytes. Many camera RAW files pass for TIFF."""
    return next((kind for kind, signature in _SIGNATURES.items() if signature.match(head)), None)


def has_raw_suffix(name: str) -> bool:
    return bool(_RAW_SUFFIX.fullmatch(PurePath(name).suffix.lower()))


def unsupported_format(name: str) -> str | None:
    """The picture format, such as "XCF", that this suffix names, if it is one that is not read."""
    found = _UNSUPPORTED_SUFFIX.fullmatch(PurePath(name).suffix.lower())
    return found[1].upper() if found else None


def other_kind(name: str) -> str | None:
    """What a file is, such as "video", if its suffix shows that it is no photo."""
    suffix = name[name.rfind(".") :]  # a PurePath would double a scan's time
    return _OTHER_KINDS.get(suffix.lower())


def is_photo(name: str, head: bytes) -> bool:
    """Whether a file with this name and these first 64 bytes is worth decoding, or reporting."""
    return bool(
        format_of(head)
        or _PHOTO_SUFFIX.fullmatch(PurePath(name).suffix.lower())
        or has_raw_suffix(name)
        or unsupported_format(name)
    )
