import random

import pytest
import torch

from cbir import CbirError
from cbir.retrieval.semantic import Sentence
from cbir.retrieval.semantic.language import parse
from tests.layouts import CATEGORIES, collection_of_layouts, painted_layout

SCENES = {
    "beach": "sky/water/sand",
    "dunes": "sky/sky/sky/sand",
    "lake": "tree sky sky/tree sky sky/grass grass grass/water water water",
    "apart": "sky sky sky/water grass sand/water grass sand",
    "street": "sky sky tree/sky sky tree/road road road/road road road",
    "room": "wall",
    "upside": "sand/water/sky",
}


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    layouts = [painted_layout(rows) for rows in SCENES.values()]
    collection = collection_of_layouts(tmp_path_factory.mktemp("index"), layouts)
    return lambda text: Sentence(text).score(collection, torch.arange(len(SCENES)))


@pytest.mark.parametrize(
    ("text", "scenes"),
    [
        ("water", "beach lake apart upside"),
        ("sky at top and water next to sand and not road", "beach"),
        ("water at bottom", "lake apart"),
        ("trees in upper left", "lake"),
        ("trees in the top right corner", "street"),
        ("mostly sky", "dunes"),
        ("some sky and sand", "beach apart upside"),
        ("water xor sand", "dunes lake"),
        ("road or water and grass", "street lake apart"),
        ("(road or water) and grass", "lake apart"),
        ("not sky or road", "room street"),
        ("sky above water", "beach lake apart"),
        ("sky below water", "upside"),
        ("sky above water above sand", "beach"),
        ("water next to (sand or grass)", "beach lake apart upside"),
        ("(sand or road) at bottom", "beach dunes apart street"),
        ("not water next to sand and water", "lake apart"),
        ("sand without sea", "dunes"),
        ("sand -water", "dunes"),
        ("sky without water or road", "dunes"),
        ("no sky, road or ice", "room"),
        ("road, grass, or wall!", "street lake apart room"),
        ("sandy beach and blue sky not water", "dunes"),
        ("internal walls", "room"),
    ],
)
def test_a_sentence_is_true_of_just_these_scenes(truth, text, scenes):
    assert {name for name, t in zip(SCENES, truth(text), strict=True) if t > 0.5} == set(
        scenes.split()
    )


@pytest.mark.parametrize(
    "text",
    [
        "SEA AND Trees at the Bottom",
        " ocean,\u00a0forest on bottom. ",
        "water, and (tree) at-bottom",
    ],
)
def test_spelling_makes_no_difference(truth, text):
    assert torch.equal(truth(text), truth("water and tree at bottom"))


def test_more_ranks_higher(truth):
    scores = dict(zip(SCENES, truth("sky").tolist(), strict=True))
    assert scores["dunes"] > scores["beach"] > scores["room"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sky and watr", "sky and >>watr<<.*did you mean 'water'"),
        ("horses", ">>horses<<.*the categories are"),
        ("sky adn water", ">>adn<< water.*did you mean 'and'"),
        ("sky at tpo", "at >>tpo<<.*did you mean 'top'"),
        ("sky next water", "'next' goes on as in 'next to'"),
        ("xylophone", "the categories are sky, water"),
        ("sky water", "sky >>water<<.*expected 'and' or 'or'"),
        ("sky and", "and>><<.*expected a category"),
        ("(sky", r"expected .*'\)'"),
        ("", "expected a category"),
        ("sky above (not water)", "put 'not'"),
        ("(" * 17 + "sky" + ")" * 17, "at most 16 deep"),
        ("sky or " * 80, "at most 500 characters"),
    ],
)
def test_a_mistake_is_pointed_at(truth, text, message):
    with pytest.raises(CbirError, match=message):
        truth(text)


def test_the_longest_sentences_are_scored(truth):
    assert torch.allclose(truth("no " * 164 + "sky"), truth("sky"), atol=1e-5)


def test_a_taught_category_is_a_word():
    assert parse("Red Poppies", [*CATEGORIES, "red_poppy"]) == "red_poppy"


def test_any_text_is_scored_or_explained(truth):
    words = (
        "sky sea sand and or xor not without ( ) ( ) , at top left mostly above next to é \0 ' 7"
    )
    draw, scored = random.Random(0), 0
    for _ in range(2500):
        text = " ".join(draw.choices([*words.split(" "), *["sky"] * 8], k=draw.randint(0, 7)))
        try:
            scores = truth(text)
        except CbirError:
            continue
        scored += 1
        assert ((scores >= 0) & (scores <= 1)).all(), text
    assert scored > 100
