"""The pretrained descriptors, against their libraries' own ways of running them."""

import random

import pytest
import timm
import tokenizers
import torch
from PIL import Image
from torch.nn import functional as F

import cbir
from cbir.config import pipeline_of, search_config
from cbir.descriptors.inner_layers import EarlyPatches, MiddleTokens
from cbir.descriptors.siglip import SigLIP
from cbir.descriptors.timm_embedding import TimmEmbedding
from cbir.indexing.describe import as_batch
from cbir.models import siglip
from cbir.models.backbone import DINOV2, Backbone
from cbir.models.downloads import downloaded
from cbir.models.pretrained import timm_input, timm_network
from cbir.models.siglip_tokens import TextTokenizer
from tests.devices import needs_cuda
from tests.photos import write_photo

RESNET = "resnet18.a1_in1k"


@pytest.fixture
def photo(tmp_path):
    return Image.open(write_photo(tmp_path / "a.png", 0, size=(224, 224)))


def test_any_timm_model_by_name(photo, backbone):
    network = timm.create_model(RESNET, pretrained=True, num_classes=0).eval()
    options = timm.data.resolve_model_data_config(network) | {"crop_pct": 1}
    expected = network(timm.data.create_transform(**options)(photo)[None])
    pipeline = pipeline_of(search_config(["color_layout", f"timm:{RESNET}"]))
    outputs = pipeline.run(pipeline.descriptor_keys, {"pixels": as_batch([photo])})
    assert list(outputs) == ["color_layout", "timm_resnet18_a1_in1k"]
    assert F.cosine_similarity(outputs["timm_resnet18_a1_in1k"].float(), expected) > 0.99


@pytest.mark.parametrize(
    "name", ["resnet0", "resnet18.nothing", "hf-hub:timm/resnet18", "a' b=c", "${oc.env:HOME}", ""]
)
def test_an_unknown_model_is_named(name, photos):
    with pytest.raises(cbir.CbirError, match=r"timm has no (model|weights) named"):
        cbir.Index.build(photos, f"timm:{name}")


def test_the_inner_layers_are_those_of_the_blocks(photo, backbone):
    network, pixels = (
        timm_network(DINOV2, torch.device("cpu"), dynamic_img_size=True),
        as_batch([photo]),
    )
    seen = []
    hooks = [b.register_forward_hook(lambda *call: seen.append(call[2])) for b in network.blocks]
    with torch.no_grad():
        network(timm_input(pixels, (168, 168), network))
        layers = [network.norm(layer).float() for layer in seen]
    for hook in hooks:
        hook.remove()
    tokens = Backbone()(pixels)
    middle = sum(w * F.normalize(layers[at][:, 0]) for w, at in ((3, 3), (2, 5), (1, 7)))
    assert torch.allclose(MiddleTokens()(tokens).float(), F.normalize(middle), atol=1e-3)
    early = F.normalize(layers[2][:, 1:].mean(dim=1))
    assert torch.allclose(EarlyPatches()(tokens).float(), early, atol=1e-3)


@pytest.fixture
def siglip_on_disk():
    pytest.importorskip("transformers")
    if not siglip.is_on_disk():
        pytest.skip("SigLIP's 1.5 GB of weights have not been downloaded")


def test_siglip_gives_the_logits_of_transformers(photo, siglip_on_disk, monkeypatch):
    import transformers

    monkeypatch.setattr(siglip, "TEMPLATES", ["{}"])
    phrases, device = ["coloured squares", "un café à paris"], torch.device("cpu")
    folder = downloaded(siglip.SIGLIP, siglip.FILES)
    model = transformers.AutoModel.from_pretrained(folder)
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding(length=64)
    ids = torch.tensor([tokenizer.encode(one).ids for one in phrases])
    with torch.no_grad():
        expected = model(ids, as_batch([photo]) / 127.5 - 1).logits_per_image - model.logit_bias
        logits = SigLIP()(as_batch([photo])).float() @ siglip.embed_phrases(phrases, device).T
    assert torch.allclose(logits, expected, atol=0.3)


def test_the_cut_down_tokenizer_gives_the_ids_of_the_whole(siglip_on_disk):
    file = downloaded(siglip.SIGLIP, siglip.FILES) / "tokenizer.json"
    whole, draw = tokenizers.Tokenizer.from_file(str(file)), random.Random(0)
    whole.enable_truncation(64)
    texts = ["a photo of a dog.", "un café à paris", "猫が寝ている 🐈", "<eos> \x00 𒀀", "x " * 90]
    texts += [whole.decode([draw.randrange(256_000) for _ in range(9)]) for _ in range(50)]
    for tokenizer in (TextTokenizer(file), TextTokenizer(file)):  # the second reads the cache
        cut_down = [tokenizer([one])[0][0].ids for one in texts]
        assert cut_down == [whole.encode(one).ids for one in texts]


def test_the_end_of_a_long_text_counts(siglip_on_disk):
    start = "it is a, b, c or d, " * 8
    phrases = [start + "a red bus " * 20, start + "a zebra " * 20, "a red bus", "a zebra"]
    vectors = siglip.embed_phrases(phrases, torch.device("cpu"))
    leaning = (vectors[0] - vectors[1]) @ vectors[2:].T
    assert leaning[0] > 0 > leaning[1]


@needs_cuda
@pytest.mark.parametrize("make", [SigLIP, lambda: TimmEmbedding(RESNET)])
def test_a_gpu_gives_the_same_vector(photo, make, siglip_on_disk):
    with torch.no_grad():
        on_cpu, on_gpu = (make()(as_batch([photo]).to(where)) for where in ("cpu", "cuda"))
    assert F.cosine_similarity(on_cpu.float(), on_gpu.float().cpu()) > 0.99
