import pytest
import torch
from PIL import Image, ImageOps

import cbir
from cbir.datasets.demo import write_demo
from cbir.models.backbone import Backbone
from cbir.regions.classifier import RegionClassifier
from cbir.regions.overlay import colour_of, overlay

CATEGORIES = (
    "brick cloud fur grass ice road rock sand skin tree water cloth internal_wall tarmac wood sky"
)


@pytest.fixture(scope="module", params=["classic", "dinov2"])
def labeller(request):
    if request.param == "dinov2":
        request.getfixturevalue("backbone")
    return cbir.regions.Labeller.load(request.param)


@pytest.mark.parametrize("size", [(1, 1), (500, 3), (40, 30), (900, 1200)])
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P"])
def test_any_image_gets_a_map_of_its_own_size(labeller, size, mode):
    found = labeller(Image.effect_noise(size, 80).convert(mode))
    assert sorted(found.categories) == sorted(CATEGORIES.split())
    assert found.map.shape == size[::-1]
    assert found.map.unique().tolist() == list(range(len(found.scores)))
    assert found.scores.shape[1] == 16
    assert ((found.scores >= 0) & (found.scores <= 1)).all()


def test_the_shipped_weights_see_sky_and_grass_in_real_photos(labeller, shared):
    for folder, category, rows in (
        ("horses", "grass", slice(-40, None)),
        ("beach", "sky", slice(15)),
    ):
        shares = []
        for file in sorted((shared / "data/corel1k" / folder).iterdir())[:9]:
            found = labeller(Image.open(file))
            shares.append(found.scores[found.map[rows], found.categories.index(category)].mean())
        assert torch.stack(shares).mean() > 0.35


def test_the_shipped_weights_find_the_sky_of_generated_scenes(labeller, tmp_path):
    write_demo(tmp_path / "demo", 8)
    top, bottom = [], []
    for file in (tmp_path / "demo/images").iterdir():
        found = labeller(Image.open(file))
        sky = found.scores[found.map, found.categories.index("sky")]
        top.append(sky[:20].mean())
        bottom.append(sky[-20:].mean())
    assert torch.stack(top).median() > 0.5 > 0.1 > torch.stack(bottom).median()


def test_an_overlay_colours_only_confident_regions_by_their_narrowest_category():
    region_map = torch.arange(3).repeat_interleave(128).expand(100, -1)
    scores = torch.tensor([[0.9, 0.1], [0.9, 0.7], [0.5, 0.5]])
    regions = cbir.regions.Regions(region_map, scores, ["sky", "cloud"])
    picture = overlay(Image.new("RGB", (384, 100)), regions)
    for x, colour in ((60, colour_of("sky")), (190, colour_of("cloud")), (320, (0, 0, 0))):
        assert picture.getpixel((390 + x, 50)) == pytest.approx([0.7 * c for c in colour], abs=1)


def test_a_failed_download_names_the_offline_choices(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(cbir.CbirError, match="--descriptors mpeg7"):
        Backbone("vit_giant_patch14_dinov2.lvd142m")(torch.zeros(1, 3, 9, 9, dtype=torch.uint8))


def test_unknown_weights_are_named():
    with pytest.raises(cbir.CbirError, match="neither a file nor one of classic, dinov2, siglip"):
        RegionClassifier.load("dino")


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_turned_photo_is_labelled_upright(orientation, tmp_path):
    write_demo(tmp_path, 1)
    labeller, exif = cbir.regions.Labeller.load("classic"), Image.Exif()
    exif[274] = orientation
    Image.open(tmp_path / "images/0000.jpg").save(tmp_path / "turned.png", exif=exif)
    turned = labeller(Image.open(tmp_path / "turned.png"))
    viewed = labeller(ImageOps.exif_transpose(Image.open(tmp_path / "turned.png")))
    assert torch.equal(turned.scores, viewed.scores)
    ids = Image.fromarray(turned.map.byte().numpy())
    ids.info["exif"] = exif.tobytes()
    assert ImageOps.exif_transpose(ids).tobytes() == viewed.map.byte().numpy().tobytes()
