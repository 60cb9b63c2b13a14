"""What Windows, macOS, network mounts and locked-down installs do, by simulation."""

import errno
import os
import stat
import subprocess
import sys
import webbrowser
from pathlib import Path
from queue import Queue
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
import torch
from numba.core import caching
from torch import nn

from cbir.app.server import browser
from cbir.models.kernels import kernel
from cbir.models.packed_linear import with_packed_weights
from cbir.regions import RegionClassifier
from cbir.sources import stamp
from cbir.store import Store
from cbir.store.mapping import release_pages
from cbir.training.ranks import RankLost, explaining_lost_ranks

ADDRESS = "http://127.0.0.1:1/?token=secret"  # only ever read from a header

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def is_mapped(file):
    return str(file) in Path("/proc/self/maps").read_text()


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert kernel()(lambda number: number + 1)(1) == 2
    package = Path(stamp.__file__).parents[1]
    users = [file.name for file in package.rglob("*.py") if b"cache=True" in file.read_bytes()]
    assert users == ["kernels.py"]


def test_a_folder_that_cannot_be_flushed_is_written_and_a_failing_disk_is_not(
    tmp_path, monkeypatch
):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    store, code = Store(tmp_path / "index"), errno.EINVAL
    with store.writing() as index:
        index.set("kept", 1)
    with store.reading() as index:
        assert index.setting("kept") == 1
    code = errno.EIO
    with pytest.raises(OSError, match="Input/output"):
        store.arrays.sync()


@on_linux
def test_mapped_arrays_hold_no_descriptors_and_go_with_their_last_view(tmp_path):
    with Store(tmp_path / "index").locked():
        arrays = Store(tmp_path / "index").arrays
    name = arrays.write_named({"": np.arange(5000)})
    before = len(list(Path("/proc/self/fd").iterdir()))
    views = [arrays.map(name)[4000:] for _ in range(320)]
    assert len(list(Path("/proc/self/fd").iterdir())) <= before
    views[0][0] = -1
    assert (views[0][0], views[1][0], arrays.map(name)[4000]) == (-1, 4000, 4000)
    arrays.keep_only(set())
    release_pages(views[0])
    assert (views[0][0], is_mapped(name)) == (4000, True)
    del views
    assert not is_mapped(name)


@on_linux
def test_loaded_weights_leave_their_file_free_to_be_replaced(tmp_path):
    RegionClassifier.load("classic").save(file := tmp_path / "mine.safetensors")
    loaded = RegionClassifier.load(file)
    assert loaded.state_dict()
    assert not is_mapped(file)


@pytest.fixture
def ticket(monkeypatch):
    monkeypatch.setattr(webbrowser, "open", (opened := Queue()).put)
    with browser.opened_in_browser(ADDRESS):
        yield opened.get(timeout=10)


def sent_on_to(address):
    try:
        return httpx.get(address, trust_env=False, verify=False, timeout=2).headers.get("location")
    except httpx.TransportError:
        return None


def test_the_browser_is_given_an_address_that_works_once(ticket):
    assert ticket.startswith("http://127.0.0.1:")
    assert "secret" not in ticket
    assert [sent_on_to(one) for one in (ticket[:-1], ticket, ticket)] == [None, ADDRESS, None]


@on_linux
def test_the_ticket_is_no_good_to_another_user(ticket, monkeypatch, tmp_path):
    class Table:
        def read_text(self, _):
            rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
            return "\n".join(" ".join([*row[:7], str(os.getuid() + 1)]) for row in rows)

    with monkeypatch.context() as patch:
        patch.setattr(browser, "SOCKET_TABLES", [Table()])
        assert sent_on_to(ticket) is None
    assert sent_on_to(ticket) == ADDRESS


def test_the_ticket_expires(monkeypatch):
    monkeypatch.setattr(browser, "SECONDS_TO_ARRIVE", 0)
    door = browser._Door(ADDRESS)
    door.wait_for_visitor()
    assert not door.admits(door.ticket, 0)


def test_the_indexer_watches_the_server_without_blocking_stdin():
    script = """
import os, time
from cbir.app.server import indexer
def index():
    print(os.read(0, 1), flush=True)
    while True:
        time.sleep(0.01)
indexer._index = index
indexer.main()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        assert process.stdout.readline().strip() == b"b''"
        assert process.poll() is None
        process.stdin.close()
        assert process.wait(10) == 0


def test_a_lost_rank_is_missed_on_windows():
    with pytest.raises(RankLost), explaining_lost_ranks():
        raise RuntimeError(r"[C:\pytorch\third_party\gloo\gloo\transport\uv\pair.cc] closed")


def test_layers_stay_plain_without_onednn(monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    assert "forward" not in vars(with_packed_weights(nn.Linear(4, 4).bfloat16()))


@pytest.mark.parametrize(("platform", "changed"), [("linux", 3), ("darwin", 3), ("win32", 5)])
def test_a_stamp_means_the_same_in_every_python(monkeypatch, platform, changed):
    monkeypatch.setattr(stamp, "sys", SimpleNamespace(platform=platform))
    times = {"st_mtime_ns": 2, "st_ctime_ns": 3, "st_birthtime_ns": 5}
    status = SimpleNamespace(st_size=1, st_ino=2**100 + 4, **times)
    assert stamp.Stamp.of(status) == (1, 2, changed, 4)
