"""The category language: its words, its grammar, and what a mistake is told."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

import lark
import torch
from torch import Tensor

from cbir.datasets.masks import category_name
from cbir.errors import CbirError
from cbir.retrieval.semantic.words import APOSTROPHES, plain_words, suggestion, words_for

MAX_CHARACTERS, MAX_DEPTH = 500, 16
PLACE_SIDE = 6

GRAMMAR = r"""
?any: one (_OR one)*
?one: all (_XOR all)*
?all: negated (_AND negated | lacking)*
?negated: _NOT negated -> not
        | related
lacking: _NOT negated -> not
?related: part (RELATION part)*
?part: thing
     | thing PLACE -> placed
     | AMOUNT thing -> measured
     | AMOUNT thing PLACE -> measured_placed
?thing: CATEGORY | THING | _OPEN any _CLOSE
%declare _OR _XOR _AND _NOT _OPEN _CLOSE RELATION PLACE AMOUNT CATEGORY THING
"""

# By terminal and meaning.
KEYWORDS = {
    "_OR": {"or": "or"},
    "_XOR": {"xor": "xor"},
    "_AND": {"and": "and, but, with, &"},
    "_NOT": {"not": "not, -", "no": "no, without"},
    "_OPEN": {"(": "(, ["},
    "_CLOSE": {")": "), ]"},
    "AMOUNT": {
        "mostly": "mostly, mainly",
        "much": "much, many, lots of, lot of, plenty of",
        "some": "some",
        "little": "little, few, bit of",
    },
    "RELATION": {
        "next to": "next to, beside, near, touching",
        "above": "above, over",
        "below": "below, under, beneath",
        "left of": "left of, to left of, on left of",
        "right of": "right of, to right of, on right of",
    },
}
EXPECTED = {"CATEGORY": "a category", "_AND": "'and'", "_OR": "'or'", "_CLOSE": "')'"}
CONNECTIVES = ("_AND", "_OR", "_XOR")
TERMS = ("CATEGORY", "THING")
LEAD_IN = re.compile(r"(?i)^(photo|picture|image)s? (of|with) ")
OF_THE_FRAME = re.compile(
    r"(?i)\b(left|right|top|bottom|middle|centre|center|corner|side|half) of (?:the )?"
    r"(?:photo|picture|image|frame)(?= *(?:$|[^\w ]|(?:and|but|or|with|without|not)\b))"
)
PREPOSITIONS = ("at ", "in ", "on ")
ARTICLES = ("the", "a", "an")

_START, _MIDDLE, _WHOLE = (1, 1, 0.2, 0, 0, 0), (0, 0.2, 1, 1, 0.2, 0), (1,) * PLACE_SIDE
_HALF = (1, 1, 0.6, 0, 0, 0)
_UP, _DOWN = ("top", "upper"), ("bottom", "lower")


@cache
def places() -> dict[str, tuple[Sequence[float], Sequence[float]]]:
    """How much each row and each column of a 6x6 grid belongs to a place."""
    found: dict[str, tuple[Sequence[float], Sequence[float]]] = {
        "top": (_START, _WHOLE),
        "bottom": (_START[::-1], _WHOLE),
        "left": (_WHOLE, _START),
        "right": (_WHOLE, _START[::-1]),
    }
    for middle in ("middle", "centre", "center"):
        found[middle] = (_MIDDLE, _MIDDLE)
    for words, order in ((_UP, 1), (_DOWN, -1)):
        for word in words:
            found[f"{word} half"] = ((1, 1, 1, 0, 0, 0)[::order], _WHOLE)
            found[f"{word} left"] = (_HALF[::order], _HALF)
            found[f"{word} right"] = (_HALF[::order], _HALF[::-1])
    return found


def place_named(name: str) -> Tensor:
    """(6, 6) weights."""
    if plain_words(name) not in places():
        raise CbirError(f"{name!r} is not a place; choose from {', '.join(places())}")
    return torch.outer(*(torch.tensor(along).float() for along in places()[plain_words(name)]))


def _phrases(categories: Sequence[str], things: bool) -> dict[str, tuple[str, str]]:
    named = words_for(categories, everyday=not things)
    phrases = {word: ("CATEGORY", category) for word, category in named.items()}
    for terminal, meanings in KEYWORDS.items():
        for meaning, spellings in meanings.items():
            phrases |= dict.fromkeys(spellings.split(", "), (terminal, meaning))
    for place in places():
        for spelling in (place, f"{place} corner", f"{place} side"):
            phrases |= {f"{at}{spelling}": ("PLACE", place) for at in (*PREPOSITIONS, "")}
    return phrases | {",": ("_AND", ","), "on top of": ("RELATION", "above")}


@cache
def _parser() -> lark.Lark:
    return lark.Lark(GRAMMAR, start="any", parser="lalr")


def _mistake(text: str, start: int, end: int, cause: str) -> CbirError:
    before, after = text[max(0, start - 30) : start], text[end : end + 30]
    return CbirError(f'in "{before}>>{text[start:end]}<<{after}": {cause}')


def _tokens(text: str, categories: Sequence[str], things: bool) -> Iterator[lark.Token]:
    phrases = _phrases(categories, things)
    longest = max(phrase.count(" ") for phrase in phrases) + 1
    found = re.finditer(rf"""[^\W_]+|(?<!\w)-(?=\w)|[^\w\s"{APOSTROPHES}.!?-]""", text)
    words = [word for word in found if word[0].casefold() not in ARTICLES]
    while words:
        spans = [" ".join(w[0].casefold() for w in words[:n]) for n in range(1, longest + 1)]
        spans = spans[: len(words)]
        length = max((n for n, span in enumerate(spans, 1) if span in phrases), default=0)
        if not length and things and (words[0][0].isalnum() or not words[0][0].isascii()):
            length, phrases[spans[0]] = 1, ("THING", words[0][0])
        if not length:
            # "at" may be right and the word after it wrong.
            begun = sum(any(p.startswith(f"{span} ") for p in phrases) for span in spans)
            wrong = words[min(begun, len(words) - 1)]
            lead = f"{spans[begun - 1]} " if begun else ""
            known = [phrase.removeprefix(lead) for phrase in phrases if phrase.startswith(lead)]
            hint = suggestion(wrong[0].casefold(), known, categories)
            if begun and not hint.endswith("?"):
                hint = f"{lead.strip()!r} goes on as in {lead + known[0]!r}"
            elif not (things or hint.endswith("?")):
                hint += ", and other words need a finished index of `--descriptors best`"
            raise _mistake(text, *wrong.span(), f"this is not known here; {hint}")
        kind, meaning = phrases[spans[length - 1]]
        yield lark.Token(kind, meaning, words[0].start(), end_pos=words[length - 1].end())
        words = words[length:]


def _joined(text: str, tokens: list[lark.Token]) -> Iterator[lark.Token]:
    """Words side by side name one thing, as in "red car", "water bottle" or "top hat"."""
    runs: list[list[lark.Token]] = []
    for at, token in enumerate(tokens):
        if any(_is_part_of_a_name(text, token, one) for one in tokens[at + 1 : at + 2]):
            token = lark.Token.new_borrow_pos("THING", token, token)
        if runs and token.type in TERMS and runs[-1][-1].type in TERMS:
            runs[-1].append(token)
        else:
            runs.append([token])
    for first, *rest in runs:
        start, end = first.start_pos, (rest or [first])[-1].end_pos
        is_thing = first.type == "THING" or any(token != first for token in rest)
        yield lark.Token("THING", text[start:end], start, end_pos=end) if is_thing else first


def _is_part_of_a_name(text: str, token: lark.Token, following: lark.Token) -> bool:
    """As in "top hat", "tank top on left", "little girl" and "lots of people"."""
    if token.type == "AMOUNT":
        return following.type == "THING" and token != "mostly"
    is_bare = not text[token.start_pos :].casefold().startswith(PREPOSITIONS)
    return token.type == "PLACE" and is_bare and following.type in (*TERMS, "PLACE")


def _as_meant(tokens: list[lark.Token]) -> Iterator[lark.Token]:
    """Reads lists as people mean them: "a, b or c" is all `or`, and "no a or b" is neither."""
    denying = False
    for at, token in enumerate(tokens):
        following = tokens[at + 1 : at + 2]
        if token == ",":
            if following and following[0].type in CONNECTIVES:
                continue
            joining = (t for t in tokens[at:] if t != "," and t.type in (*CONNECTIVES, "_CLOSE"))
            if next(joining, None) == "or":
                token = lark.Token.new_borrow_pos("_OR", "or", token)
        if token.type == "_OR" and denying:
            yield lark.Token.new_borrow_pos("_NOT", "not", token)
            continue
        if token.type in (*CONNECTIVES, "_NOT", "_OPEN", "_CLOSE"):
            denying = token == "no" or (denying and token == ",")
        # Two words for one thing, as in "sandy beach", say it once.
        if not (token.type == "CATEGORY" and following == [token]):
            yield token


def parse(text: str, categories: Sequence[str], things: bool = False) -> lark.Tree | lark.Token:
    """With `things`, any words that the language does not know are a term too."""
    if len(text) > MAX_CHARACTERS:
        raise CbirError(f"a sentence has at most {MAX_CHARACTERS} characters, not {len(text):,}")
    text = _normalised(text)
    text = OF_THE_FRAME.sub(r"\1", LEAD_IN.sub("", text) if things else text)
    tokens = list(_tokens(text, categories, things))
    parser, depth = _parser().parse_interactive(), 0
    try:
        for token in _as_meant(list(_joined(text, tokens)) if things else tokens):
            span = token.start_pos or 0, token.end_pos or 0
            depth += (token.type == "_OPEN") - (token.type == "_CLOSE")
            if depth > MAX_DEPTH:
                raise _mistake(text, *span, f"brackets nest at most {MAX_DEPTH} deep")
            parser.feed_token(token)
        span = len(text), len(text)
        return parser.feed_eof()
    except lark.UnexpectedToken:
        accepted = parser.accepts()
        wanted = [words for terminal, words in EXPECTED.items() if terminal in accepted]
        raise _mistake(text, *span, f"expected {' or '.join(wanted)}") from None


def terms_in(node: lark.Tree | lark.Token, denied: bool = True) -> list[lark.Token]:
    """Its categories and things. Those under `not` are among them only if `denied`."""
    if isinstance(node, lark.Token):
        return [node] if node.type in TERMS else []
    if node.data == "not" and not denied:
        return []
    return [term for child in node.children for term in terms_in(child, denied)]


def category_called(name: str, categories: Sequence[str]) -> str:
    """The one of `categories` that is typed so, or else the name that a new one would have."""
    plain = category_name(name)
    known = (one for one in categories if category_name(one) == plain)
    words = re.findall(r"\w+(?:'\w+)*", re.sub(f"[{APOSTROPHES}]", "'", _normalised(name).lower()))
    return next(known, "_".join(words))


def _normalised(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def new_category(name: str, categories: Sequence[str]) -> str:
    """The name as a category has it, if a sentence could use that beside `categories`."""
    category = category_called(name, categories)
    if not 0 < len(category) <= 40:
        raise CbirError(f"a category's name is up to 40 letters, digits and spaces, not {name!r}")
    with suppress(CbirError):
        if parse(category, [*categories, category]) == category:
            return category
    raise CbirError(f"{name!r} holds a word that means something else in a sentence")
