"""Real processes over gloo. Each start takes many seconds, so one run checks several things."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from cbir import CbirError
from cbir.indexing.collection import Collection
from cbir.indexing.experiment_models import latest_model
from cbir.models import LBG, TSSOM
from cbir.store import Store
from cbir.store.shards import read_stages
from cbir.training import run_passes
from cbir.training.trainer_options import resolve_options
from tests.photos import clusters, write_photo

REPOSITORY = Path(__file__).parents[2]
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]

WITNESS = """
import os
import torch
from cbir.store.shards import Column

def take(self, contents, take=Column.take):
    with open(f"read-by-{os.environ.get('LOCAL_RANK', 'alone')}", "a") as read:
        print(len(contents), file=read)
    return take(self, contents)

if "LOCAL_RANK" in os.environ:
    Column.take = take
    from cbir.training import pictures
    pictures.PROJECTOR_PHOTOS = 5

class Witness(torch.nn.Module):
    def forward(self, pixels):
        rank = os.environ.get("LOCAL_RANK", "alone")
        with open(f"seen-by-{rank}", "a") as seen:
            seen.write("." * len(pixels))
        means = pixels.float().mean(dim=(2, 3))
        return means * torch.nan if rank == "1" and pixels.shape[2] == 13 else means
"""
WITNESSED = ["descriptors=[color_layout,witness]", "--config-dir", "mine"]

FIT = """
import os
import torch
from cbir.models import LBG, TSSOM
from cbir.training import fit

vectors = torch.load("vectors.pt")
models = [TSSOM(6, (4, 16), 6), LBG(6, 600, 3)]
for model in models:
    fit(model, vectors, accelerator="cpu", devices=2)
torch.save([model.codebook for model in models], f"rank-{os.environ['LOCAL_RANK']}.pt")
"""


@pytest.fixture
def witness(monkeypatch):
    Path("mine/descriptors").mkdir(parents=True)
    Path("mine/descriptors/witness.yaml").write_text("witness: {_target_: witness.Witness}")
    Path("mine/witness.py").write_text(WITNESS)
    monkeypatch.syspath_prepend(Path("mine").resolve())
    monkeypatch.delitem(sys.modules, "witness", raising=False)


def python(*arguments):
    """Returns only when every rank has ended, because they all hold the pipes."""
    paths = os.pathsep.join([str(REPOSITORY), "mine"])
    environment = os.environ | {"PYTHONPATH": paths, "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)


def opened(index):
    store = Store(Path(index))
    with store.reading() as transaction:
        stages = {name: key for key, name in read_stages(transaction).items()}
    return Collection(store, stages, dict.fromkeys(["color_layout", "witness"]), latest_model)


def error(vectors, codebook):
    return float(torch.cdist(vectors.float(), codebook).amin(dim=1).mean())


def test_two_ranks_give_the_one_process_index_and_models(cbir, photos, witness):
    write_photo(photos / "a 25th.png", 7, size=(20, 40))
    (photos / "red" / "broken.jpg").write_bytes(b"no photo")
    (photos / "red" / "empty.png").touch()
    sweep = ["-m", "data.root=photos", "model=tssom,lbg"]
    cbir("train", *sweep, "index=one", "trainer=cpu", *WITNESSED)
    done = python("-m", "cbir", "train", *sweep, "index=two's", "trainer=ddp", *WITNESSED)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("tssom on photos") == done.stdout.count("lbg on photos") == 1
    assert done.stderr.count("Running on 2 ranks over gloo") == 1
    assert "warn" not in done.stderr.lower()
    shares = [len(Path(f"seen-by-{rank}").read_text()) for rank in (0, 1)]
    assert sum(shares) == 25
    assert min(shares) > 8
    assert [max(map(int, Path(f"read-by-{r}").read_text().split())) for r in (0, 1)] == [13, 12]

    one, two = opened("one"), opened("two's")
    assert (one.paths(), one.ids.tolist()) == (two.paths(), two.ids.tolist())
    for name in one.descriptors:
        vectors = one.vectors(name)
        assert torch.equal(vectors, two.vectors(name))
        for kind in ("tssom", "lbg"):
            alone, together = (index.quantised(kind)[name].model.codebook for index in (one, two))
            assert error(vectors, together) == pytest.approx(error(vectors, alone), 0.05, 0.02)
            shared = two.quantised(kind)[name]
            for ours, whole in zip(shared.levels, shared.model.place(vectors), strict=True):
                assert torch.equal(ours.units, whole.units)
                assert torch.equal(ours.members, whole.members)
                assert (ours.labels == whole.labels).float().mean() > 0.9  # some are ties


def test_two_ranks_prepare_an_evaluation_and_one_runs_it(photos):
    sweep = ["-m", "data.root=photos", "descriptors=color_layout", "method=picsom,vq,knn"]
    done = python("-m", "cbir", "evaluate", *sweep, "trainer=ddp", "out=out")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("On photos") == done.stderr.count("Job 3 is done") == 1


def test_under_torchrun_a_rank_may_have_no_photo_and_its_error_ends_all(witness):
    write_photo(Path("single/only.png"), 0)
    for number in range(2):
        write_photo(Path(f"failing/{number}.png"), number, size=(13, 13))
    sweep = ["-m", "data.root=single,failing", "trainer=ddp", *WITNESSED]
    done = python(*TORCHRUN, "--", REPOSITORY / "train.py", *sweep)
    assert done.stdout.count("tssom on single") == 1, done.stderr
    assert done.returncode
    assert done.stderr.count("error: rank 1: the descriptor witness gave NaN") == 1


def test_fit_on_two_devices_gives_every_rank_an_equally_good_model():
    vectors = clusters(9001, 6)
    vectors = vectors[vectors[:, 0].argsort()]
    vectors[1::2] += 3  # a rank that saw only its own share would miss half
    torch.save(vectors, "vectors.pt")
    Path("fit.py").write_text(FIT)
    done = python("fit.py")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    first, second = (torch.load(f"rank-{rank}.pt") for rank in (0, 1))
    for model, ours, theirs in zip(
        [TSSOM(6, (4, 16), 6), LBG(6, 600, 3)], first, second, strict=True
    ):
        assert torch.equal(ours, theirs)
        alone = run_passes(model, vectors).codebook
        assert error(vectors, ours) == pytest.approx(error(vectors, alone), rel=0.02)


def test_the_devices_and_nodes_follow_torchrun(monkeypatch):
    def counts(**options):
        found = resolve_options({"accelerator": "cpu", **options})
        return found["strategy"], found["devices"], found["num_nodes"]

    assert counts(strategy="ddp") == counts(devices=2) == ("ddp", 2, 1)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "3")
    monkeypatch.setenv("GROUP_WORLD_SIZE", "4")
    assert counts(strategy="ddp") == ("ddp", 3, 4)
    assert counts() == ("auto", 1, 1)


@pytest.mark.parametrize("options", [{"devices": 0}, {"num_nodes": 1.5}, {"strategy": "fsdp"}])
def test_bad_trainer_settings_are_refused(options):
    with pytest.raises(CbirError, match=next(iter(options))):
        resolve_options(options)
