"""Adding keywords to an XMP packet, and leaving all else in it as it is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from xml.dom import minidom
from xml.parsers.expat import ExpatError
from xml.sax.saxutils import escape, quoteattr

from cbir.photos.xmp import NAMESPACES, MalformedXmp, xmp_properties, xmp_text

Keywords = dict[str, list[str]]  # the items of each of `LISTS` that has any

FLAT = "dc:subject"
SIGNATURE = " Keywords added by cbir "

_RDF = NAMESPACES["rdf"]
_BLANK = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_RDF}">
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>"""


class _List(NamedTuple):
    container: str
    separator: str  # between the levels of a keyword


# A program reads the first of these that it knows and finds, so each must hold every keyword.
LISTS = {
    "digiKam:TagsList": _List("Seq", "/"),
    "lr:hierarchicalSubject": _List("Bag", "|"),
    FLAT: _List("Bag", ""),
}


def keywords_of(packet: bytes) -> Keywords:
    return {
        name: items for name, items in xmp_properties(packet).items() if name in LISTS and items
    }


def joined(several: Iterable[Mapping[str, Sequence[str]]]) -> Keywords:
    """The union of several sets of keywords, with each keyword once in every list."""
    lists: Keywords = {name: [] for name in LISTS}
    for keywords in several:
        for name, items in lists.items():
            items += keywords.get(name) or _translated(keywords, name)
    return {name: list(dict.fromkeys(items)) for name, items in lists.items()}


def with_keywords(packet: bytes, added: Keywords) -> bytes:
    """The packet in UTF-8, with what `added` holds beyond its own. Raises `MalformedXmp`."""
    try:
        document = minidom.parseString(xmp_text(packet) or _BLANK)
        roots = document.getElementsByTagNameNS(_RDF, "RDF")
        if not roots:
            raise MalformedXmp("it holds no XMP")
        present = keywords_of(packet)
        for name, items in joined([present, added]).items():
            _extend(roots[0], name, items)
        if SIGNATURE.encode() not in packet:
            roots[0].appendChild(document.createComment(SIGNATURE))
        return "".join("".join(_written(node)) + "\n" for node in document.childNodes).encode()
    except ExpatError as error:
        raise MalformedXmp(str(error)) from None
    except RecursionError:
        raise MalformedXmp("it is nested too deeply") from None


def _translated(keywords: Mapping[str, Sequence[str]], name: str) -> list[str]:
    """The items that the missing list `name` would hold, derived from the other lists."""
    paths = [
        item.split(kind.separator)
        for other, kind in LISTS.items()
        if kind.separator
        for item in keywords.get(other, ())
    ]
    levels = {level for path in paths for level in path}
    paths += [[item] for item in keywords.get(FLAT, ()) if item not in levels]
    return [path[-1] if name == FLAT else LISTS[name].separator.join(path) for path in paths]


def _extend(root: Any, name: str, items: Sequence[str]) -> None:
    """Makes the list hold `items`, which include all that it holds."""
    prefix, _, local = name.partition(":")
    namespace, descriptions = NAMESPACES[prefix], _elements(root)
    for description in descriptions:
        if description.hasAttributeNS(namespace, local):  # one keyword, written as plain text
            description.removeAttributeNS(namespace, local)
        for element in _elements(description):
            if (element.namespaceURI, element.localName) != (namespace, local):
                continue
            if containers := _elements(element):
                _append(containers[0], items)
                return
            description.removeChild(element)
    about = descriptions[0].getAttributeNS(_RDF, "about") if descriptions else ""
    container = f"rdf:{LISTS[name].container}"
    description = minidom.parseString(
        f'<rdf:Description xmlns:rdf="{_RDF}" xmlns:{prefix}="{namespace}"'
        f" rdf:about={quoteattr(about)}>\n   <{name}><{container}/></{name}>\n  </rdf:Description>"
    ).documentElement
    root.appendChild(root.ownerDocument.importNode(description, True))
    _append(root.lastChild.getElementsByTagName(container)[0], items)
    root.appendChild(root.ownerDocument.createTextNode("\n "))


def _append(container: Any, items: Sequence[str]) -> None:
    if container.namespaceURI != _RDF or container.localName not in ("Bag", "Seq", "Alt"):
        raise MalformedXmp("its keywords are not a list")
    document = container.ownerDocument
    held = {"".join(getattr(n, "data", "") for n in li.childNodes) for li in _elements(container)}
    for item in items:
        if item not in held:
            element = document.createElementNS(_RDF, container.tagName[:-3] + "li")
            element.appendChild(document.createTextNode(item))
            container.appendChild(element)


def _elements(parent: Any) -> list[Any]:
    return [node for node in parent.childNodes if node.nodeType == node.ELEMENT_NODE]


def _written(node: Any) -> Iterator[str]:
    """Serialises a node, as `toxml` loses an attribute's line breaks before Python 3.13."""
    if node.nodeType == node.ELEMENT_NODE:
        attributes = "".join(f" {key}={quoteattr(text)}" for key, text in node.attributes.items())
        yield f"<{node.tagName}{attributes}>"
        for child in node.childNodes:
            yield from _written(child)
        yield f"</{node.tagName}>"
    elif node.nodeType == node.TEXT_NODE:
        yield escape(node.data, {"\r": "&#13;"})
    else:
        yield node.toxml()
