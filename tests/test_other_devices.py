"""Modules give the CPU's results on another device."""

import copy

import pytest
import torch
from PIL import Image
from torch.utils._pytree import tree_leaves

from cbir import Index
from cbir.descriptors.class_token import ClassToken
from cbir.descriptors.inner_layers import EarlyPatches, MiddleTokens
from cbir.descriptors.semantic_grid import SemanticGrid
from cbir.descriptors.siglip import SigLIP
from cbir.descriptors.timm_embedding import TimmEmbedding
from cbir.indexing.collection import Collection
from cbir.indexing.describe import as_batch
from cbir.indexing.search_models import search_model
from cbir.indexing.stages import PIXELS, Pipeline
from cbir.models import LBG, TSSOM, FeedbackConvolution
from cbir.models.backbone import Backbone, Tokens
from cbir.models.devices import fast_dtype
from cbir.models.siglip import Tower
from cbir.regions import Labeller, RegionClassifier
from cbir.regions.codes import decoded
from cbir.regions.layout import CELLS, GEOMETRY, RELATIONS, layout_stages
from cbir.regions.naming import RegionEmbeddings
from cbir.regions.parts import PartCodes, PartMap
from cbir.regions.pooling import RegionPatches
from cbir.regions.properties import RegionProperties
from cbir.regions.segmentation import Segmenter
from cbir.retrieval import Adaptive, QueryBatch, Search, Verdict
from cbir.retrieval.semantic import Target
from cbir.retrieval.words import Words
from cbir.training import rule_for, run_passes
from tests.colour_words import write_scenes
from tests.library import textured
from tests.photos import clusters, collection_of, write_photo
from tests.pretend_gpu import PRETEND, PretendGPU

quantisers = pytest.mark.parametrize(
    "build",
    [lambda: TSSOM(6, (4, 16), passes=3), lambda: LBG(6, 600, passes=2)],
    ids=["tssom", "lbg"],
)


@pytest.fixture
def image(tmp_path):
    with Image.open(write_photo(tmp_path / "photo.png", 0, size=(96, 64))) as opened:
        return opened.convert("RGB")


def assert_agree(found, expected, device, atol):
    for ours, on_cpu in zip(tree_leaves(found), tree_leaves(expected), strict=True):
        assert ours.device == device
        assert torch.allclose(ours.cpu().float(), on_cpu.float(), atol=atol)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda away: away + torch.arange(3),
        lambda away: torch.arange(3)[away],
        lambda away: torch.cat([away.sort().values, away.cpu()]),
        lambda away: away.numpy(),
    ],
)
def test_the_pretend_gpu_notices_a_stray_tensor(mistake):
    with PretendGPU():
        away = torch.arange(3, device=PRETEND)
        assert (away[torch.arange(2)] * torch.tensor(2)).tolist() == [0, 2]
        with pytest.raises(AssertionError):
            mistake(away)


@quantisers
def test_a_quantiser_places_vectors(build, device):
    vectors = clusters(2000, 6)
    model = run_passes(build(), vectors)
    moved = copy.deepcopy(model).to(device)
    found, expected = moved.place(vectors.to(device))[-1], model.place(vectors)[-1]
    assert torch.equal(moved(vectors.to(device)), found.units)
    for ours, on_cpu in (found.units, expected.units), (found.labels, expected.labels):
        assert ours.device == device
        assert (ours.cpu() == on_cpu).float().mean() > 0.95  # rounding settles near ties


@quantisers
def test_a_quantiser_trains(build, device):
    vectors = clusters(20_000, 6)  # enough for the upper levels to take a sample
    errors = []
    for rows in vectors, vectors.to(device):
        model = run_passes(build(), rows)
        assert model.codebook.device == rows.device
        errors.append(rule_for(model)(model, rows).measure())
    assert errors[1] == pytest.approx(errors[0], rel=0.03, abs=0.02)


def test_each_region_stage_and_the_thumbnail(device, image):
    stages = layout_stages(RegionClassifier.load("classic"))
    pipeline = Pipeline({"semantic": SemanticGrid()}, stages)
    values = {PIXELS: as_batch([image, image.rotate(180)])}
    values |= pipeline.run(pipeline.stages, values)
    pipeline.to(device)
    for name, stage in pipeline.stages.items():
        inputs = [values[source] for source in stage.inputs]
        inputs = [
            [entry.to(device) for entry in one] if isinstance(one, list) else one.to(device)
            for one in inputs
        ]
        with torch.no_grad():
            found = stage.module(*inputs)
        files = name in ("thumbnail", "region_map")  # encoded by Pillow
        assert_agree(found, values[name], torch.device("cpu") if files else device, atol=1)


@pytest.mark.parametrize("size", [(300, 200), (100, 384), (90, 120), (1, 1)])
def test_a_batch_has_the_same_regions_and_properties(device, size):
    pixels = as_batch([textured(seed, size) for seed in range(3)])
    segmentation, found = Segmenter()(pixels), Segmenter()(pixels.to(device))
    assert_agree(found, segmentation, device, atol=0)
    expected = RegionProperties()(pixels, segmentation)
    assert_agree(RegionProperties()(pixels.to(device), found), expected, device, atol=0.02)


def test_region_patches(device):
    generator = torch.Generator().manual_seed(0)
    patches = torch.randn(2, 3, 4, 8, generator=generator)
    segmentation = torch.randint(5, (2, 3, 12, 16), generator=generator).byte()
    found, expected = (
        RegionPatches()(Tokens(None, patches.to(where), None, None), segmentation.to(where))
        for where in (device, torch.device("cpu"))
    )
    assert_agree([*map(decoded, found)], [*map(decoded, expected)], device, atol=0.13)  # a step


def test_the_labeller(device, image):
    labeller = Labeller.load("classic")
    expected, found = labeller(image), labeller.to(device)(image)
    assert_agree([found.map, found.scores], [expected.map, expected.scores], device, atol=1e-3)


def test_free_words(device, tmp_path, monkeypatch):
    vectors, phrase = clusters(50, 6).half(), clusters(1, 6)
    monkeypatch.setattr("cbir.models.siglip.embed_phrases", lambda *_: phrase)
    collection = collection_of(tmp_path, {"siglip": vectors}, device)
    collection.modules["siglip"] = SigLIP
    found = Words("a bus").score(collection, torch.arange(50, device=device))
    assert_agree(found, vectors.float() @ phrase[0] / 10, device, atol=1e-4)


def test_feedback_convolution(device):
    fields, spread = clusters(16, 16)[None], FeedbackConvolution(2, 6)
    assert_agree(spread(fields.to(device)), spread(fields), device, atol=1e-4)


def assert_same_directions(describe, device, *inputs):
    with torch.no_grad():
        found, expected = describe(*(one.to(device) for one in inputs)), describe(*inputs)
    for ours, on_cpu in zip(tree_leaves(found), tree_leaves(expected), strict=True):
        assert ours.device == device
        assert torch.cosine_similarity(ours.cpu().float(), on_cpu.float(), dim=-1).mean() > 0.99


def test_the_backbone_and_its_descriptors(backbone, device, image):
    def describe(pixels):
        tokens = Backbone()(pixels)
        return tokens, [one()(tokens) for one in (ClassToken, EarlyPatches, MiddleTokens)]

    assert_same_directions(describe, device, as_batch([image]))


def test_a_timm_model(device, image, monkeypatch):
    import timm

    use_untrained(
        "cbir.descriptors.timm_embedding.timm_network", timm.create_model("test_vit"), monkeypatch
    )
    assert_same_directions(TimmEmbedding("test_vit"), device, as_batch([image]))


@pytest.fixture
def small_siglip(monkeypatch):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 24, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.SiglipConfig(text_config=sizes, vision_config=sizes | {"image_size": 64})
    network = transformers.SiglipModel(config).vision_model
    use_untrained("cbir.models.siglip.vision_network", network, monkeypatch)


def use_untrained(loader, network, monkeypatch):
    def load(*arguments):
        return copy.deepcopy(network).to(arguments[-1], fast_dtype(arguments[-1])).eval()

    monkeypatch.setattr(loader, load)


def test_siglip_for_photos_and_regions(small_siglip, device, image):
    def describe(pixels, segmentation):
        return SigLIP()(pixels), RegionEmbeddings()(Tower()(pixels), segmentation)

    pixels = as_batch([image])
    assert_same_directions(describe, device, pixels, (pixels > pixels.median()).byte())


def test_parts_of_photos(small_siglip, device, image):
    def describe(pixels):
        tokens = Tower()(pixels)
        return decoded(PartCodes()(tokens, PartMap()(tokens))).mean(dim=1)

    assert_same_directions(describe, device, as_batch([image]))


def test_searches_in_parts(device, colour_words, tmp_path):
    index = Index.build(write_scenes(tmp_path / "scenes"), "things")
    here, photo = index.collection, index.session(text="green").next(1)[0].id
    there = Collection(index.store, here.stages, here.modules, search_model, device)
    searches = [
        Search({photo: Verdict.RELEVANT}, {photo: (0, 0, 0.7, 0.9)}),
        Search(where="red on left and green above blue"),
        Search(text="red", targets=(Target(canvas=["blue ."]),)),
    ]
    found, expected = (
        Adaptive(one).rank(QueryBatch.of(searches, one), 8).scores for one in (there, here)
    )
    assert_agree(found, expected, device, atol=0.05)


def test_every_region_stage_in_one_pipeline(device, image):
    found, expected = (
        Pipeline({}, layout_stages(RegionClassifier.load("classic")), device=where).run(
            [CELLS, GEOMETRY, RELATIONS], {PIXELS: as_batch([image])}
        )
        for where in (device, "cpu")
    )
    for ours, on_cpu in zip(tree_leaves(found), tree_leaves(expected), strict=True):
        assert (ours.int() - on_cpu).abs().max() <= 2
