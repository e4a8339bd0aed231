"""Ranged reads and whole downloads, from a server that misbehaves."""

import hashlib
import os
import shutil
import time

import pytest

from pipeline.errors import PipelineError
from pipeline.sources import nyu
from pipeline.sources.downloads import download
from pipeline.sources.rooms.writing import LABELLED, SPLITS
from pipeline.sources.web import Web, WebSettings
from tests.support.server import refusing_url

CONTENT = os.urandom(100_000)
OFFICIAL = nyu.Official(len(CONTENT), hashlib.sha256(CONTENT).hexdigest(), lambda path: None)


@pytest.fixture
def url(server, tmp_path):
    (tmp_path / "file.mat").write_bytes(CONTENT)
    return server.serve(tmp_path / "file.mat")


@pytest.mark.parametrize("fault", ["drop", 429, 503, "redirect", "page", "whole"])
def test_a_passing_fault_costs_no_byte(server, web, url, fault):
    remote = web.open(url)
    server.faults += [fault] * 3
    assert remote.read(1000, 51_000) == CONTENT[1000:51_000]
    assert not server.faults


def test_a_broken_answer_goes_on_where_it_stopped_however_often(server, web, url):
    remote = web.open(url)
    server.faults += ["drop"] * 10
    assert remote.read(0, len(CONTENT)) == CONTENT
    assert server.bytes_served == 1 + len(CONTENT)


def test_a_stalled_answer_times_out(server, url):
    remote = Web(WebSettings(backoff_s=0, timeout_s=0.5)).open(url)
    server.faults.append("stall")
    assert remote.read(0, 1000) == CONTENT[:1000]


def test_waits_double_and_honour_retry_after(server, url, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.retry_after = "3"
    server.faults += [429, 503, 503, 503]
    Web(WebSettings()).open(url)
    assert waits == [3, 3, 4, 8]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("page", "a web page in place of the file"), (503, "HTTP 503"), (403, "HTTP 403")],
)
def test_a_lasting_fault_is_named_without_credentials(server, web, url, fault, cause):
    server.faults += [fault] * 10
    with pytest.raises(PipelineError, match=cause) as error:
        web.open(url.replace("//", "//me:secret@") + "?token=secret")
    assert url in str(error.value)
    assert "secret" not in str(error.value)


def test_a_file_that_is_replaced_meanwhile_is_not_mixed_in(web, url, tmp_path):
    remote = web.open(url)
    (tmp_path / "file.mat").write_bytes(CONTENT[:-1])
    with pytest.raises(PipelineError, match="size changed"):
        remote.read(0, 10)


@pytest.mark.parametrize("ranges", [True, False])
def test_a_download_resumes_in_a_later_run_and_is_then_kept(server, web, url, tmp_path, ranges):
    server.ranges = ranges
    server.faults += [None, "drop", 403]
    with pytest.raises(PipelineError, match="HTTP 403"):
        nyu.obtain(url, OFFICIAL, web, tmp_path)
    assert nyu.obtain(url, OFFICIAL, web, tmp_path).read_bytes() == CONTENT
    assert server.requests[-1][1] == "bytes=50000-99999"
    server.files.clear()
    assert nyu.obtain(url, OFFICIAL, web, tmp_path).read_bytes() == CONTENT


def test_a_corrupt_download_is_fetched_again_and_never_kept(server, web, url, tmp_path):
    server.faults += [None, "corrupt", "corrupt"]
    with pytest.raises(PipelineError, match="SHA-256 is not that of NYU's file"):
        nyu.obtain(url, OFFICIAL, web, tmp_path)
    server.faults += [None, "corrupt"]
    assert nyu.obtain(url, OFFICIAL, web, tmp_path).read_bytes() == CONTENT


def test_a_mirror_stands_in_for_a_dead_server_and_is_verified(server, url, tmp_path):
    (tmp_path / "other").write_bytes(CONTENT[::-1])
    server.serve(tmp_path / "other", "bad/file.mat")
    web = Web(WebSettings(mirrors=(server.url("bad"), server.url()), attempts=2, backoff_s=0))
    assert nyu.obtain(refusing_url("file.mat"), OFFICIAL, web, tmp_path).read_bytes() == CONTENT
    assert ("/bad/file.mat", "bytes=0-99999") in server.requests


def test_a_download_that_cannot_fit_does_not_start(server, web, tmp_path):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(2 * shutil.disk_usage(tmp_path).free)
    with pytest.raises(PipelineError, match=r"is needed in .* but only"):
        nyu.obtain(server.serve(tmp_path / "huge"), OFFICIAL, web, tmp_path)
    assert server.bytes_served == 1


@pytest.mark.parametrize(("name", "official"), [(LABELLED, nyu.LABELLED), (SPLITS, nyu.SPLITS)])
def test_other_files_are_checked_for_their_structure(server, web, rooms, tmp_path, name, official):
    whole = (rooms / name).read_bytes()
    assert nyu.obtain(server.serve(rooms / name), official, web, tmp_path).read_bytes() == whole
    (tmp_path / "cut.mat").write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(PipelineError, match=r"cut\.mat is damaged: it is not a"):
        nyu.obtain(server.serve(tmp_path / "cut.mat"), official, web, tmp_path)


def test_the_real_split_file_passes_and_gives_795_and_654(server, web, reference, tmp_path):
    path = nyu.obtain(server.serve(reference / "nyu/splits.mat"), nyu.SPLITS, web, tmp_path)
    assert path.stat().st_size == nyu.SPLITS.size
    splits = nyu.labelled.read_splits(path)
    assert splits.value_counts().to_dict() == {"train": 795, "test": 654}
    assert list(splits[:3]) == ["test", "test", "train"]


def test_addresses_that_differ_only_in_their_query_are_kept_apart(server, web, tmp_path):
    for content in (b"one", b"two"):
        (tmp_path / "get").write_bytes(content)
        url = f"{server.serve(tmp_path / 'get')}?id={content.decode()}"
        assert download(web, url, tmp_path, lambda _: None).read_bytes() == content
