import pytest
import torch

from tests.photos import clusters, collection_of


@pytest.fixture(scope="session")
def collection(tmp_path_factory):
    """600 photos in six classes (row % 6), which two descriptors see and the third does not."""
    vectors = {
        "sharp": (clusters(600, 8, spread=0.5) * 20).to(torch.int16),
        "blurred": (clusters(600, 5, seed=1, spread=1.0) * 300).to(torch.int16),
        "noise": torch.randint(256, (600, 6), generator=torch.Generator().manual_seed(0)).byte(),
    }
    return collection_of(tmp_path_factory.mktemp("index"), vectors)
