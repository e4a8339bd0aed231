"""From raw archives, wherever they are, to files in the pool."""

import gzip
import os
import shutil
import zipfile
from contextlib import nullcontext

import pytest

from pipeline.errors import PipelineError
from pipeline.sources.budget import estimate_room
from pipeline.sources.pool import Pool
from pipeline.sources.raw import SINGLE_ZIP, find_members, remote_archives
from pipeline.sources.reading import read_for_training
from pipeline.sources.web import Web, WebSettings

FOLDERS = ("basement_0001a", "cafe_0001a")
FILES = {
    f"{folder}/{kind}-130000000{n}.000000-7.{ending}": os.urandom(20_000) + bytes(20_000)
    for folder in FOLDERS
    for n in range(10)
    for kind, ending in (("d", "pgm"), ("r", "ppm"))
}


def write_zip(path, only="", prefix="", method=zipfile.ZIP_DEFLATED, gap=0):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", method) as archive:
        for junk in (
            "cafe_0001a/",
            "cafe_0001a/INDEX.txt",
            "cafe_0001a/a-1300000000.000000-7.dump",
        ):
            archive.writestr(prefix + junk, "")
        archive.writestr("__MACOSX/cafe_0001a/._d-1300000000.000000-7.pgm", "junk")
        archive.writestr("library_0001a/d-1300000000.000000-7.pgm", "in neither split")
        archive.start_dir += gap  # a hole in the file, which takes no disk
        for name, data in FILES.items():
            if name.startswith(only):
                archive.writestr(prefix + name, data)
    return path


def write_parts(folder):
    return [write_zip(folder / f"{name}.zip", name[:4]) for name in ("basements", "cafe")]


def fetch(location, web, downloads, step=1):
    """Every `step`th file's content by name, and the causes of the damaged ones."""
    members = find_members(str(location), FOLDERS, web, downloads)[::step]
    pool = Pool(downloads)
    damaged = pool.add(pool.lacks(members), web)
    paths = {f"{m['folder']}/{m['name']}": pool.path(m) for m in members.to_dict("records")}
    return {
        name: gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for name, path in paths.items()
        if name not in damaged
    }, damaged


def unpacked(folder, server, prefix=""):
    with zipfile.ZipFile(write_zip(folder / "x.zip", prefix=prefix)) as archive:
        archive.extractall(folder / "unpacked")
    return folder / "unpacked"


def served_parts(folder, server):
    for part in write_parts(folder):
        server.serve(part)
    return server.url(SINGLE_ZIP)


def without_ranges(place):
    def serve(folder, server):
        server.ranges = False
        return place(folder, server)

    return serve


PLACES = {
    "zip": lambda folder, server: write_zip(folder / SINGLE_ZIP),
    "stored zip": lambda folder, server: write_zip(folder / "x.zip", method=zipfile.ZIP_STORED),
    "deeper zip": lambda folder, server: write_zip(folder / "x.zip", prefix="raw/"),
    "parts": lambda folder, server: write_parts(folder)[0].parent,
    "zip beside parts": lambda folder, server: (
        write_parts(folder) and write_zip(folder / SINGLE_ZIP).parent
    ),
    "unpacked": unpacked,
    "unpacked deeper": lambda folder, server: unpacked(folder, server, "basements/"),
    "served zip": lambda folder, server: server.serve(write_zip(folder / SINGLE_ZIP)),
    "served folder": lambda folder, server: (
        server.serve(write_zip(folder / SINGLE_ZIP)) and server.url()
    ),
    "served parts": served_parts,
    "parts without ranges": without_ranges(served_parts),
    "zip without ranges": without_ranges(
        lambda folder, server: server.serve(write_zip(folder / "x.zip"))
    ),
    "past 4 GiB": lambda folder, server: server.serve(write_zip(folder / SINGLE_ZIP, gap=5 << 30)),
}


@pytest.mark.parametrize("place", PLACES)
def test_every_place_gives_the_same_files_and_is_only_read(place, server, web, tmp_path):
    location = PLACES[place](tmp_path / "own", server)
    before = {path: path.stat().st_ctime_ns for path in (tmp_path / "own").rglob("*")}
    assert fetch(location, web, tmp_path / "downloads") == (FILES, {})
    assert {path: path.stat().st_ctime_ns for path in (tmp_path / "own").rglob("*")} == before


def test_the_single_zip_is_preferred_unless_it_must_come_whole(server, web, tmp_path):
    url = served_parts(tmp_path, server)
    server.serve(write_zip(tmp_path / SINGLE_ZIP))
    assert set(find_members(url, FOLDERS, web, tmp_path).source) == {url}
    server.ranges = False
    sources = find_members(url, FOLDERS, web, tmp_path).source
    assert {os.path.basename(source) for source in sources} == {"basements.zip", "cafe.zip"}


def test_only_files_not_yet_held_are_fetched_on_few_connections(server, web, tmp_path):
    url = server.serve(write_zip(tmp_path / SINGLE_ZIP))
    with zipfile.ZipFile(tmp_path / SINGLE_ZIP) as archive:
        half = sum(archive.getinfo(name).compress_size for name in FILES) / 2
        directory = (tmp_path / SINGLE_ZIP).stat().st_size - archive.start_dir
    for step in (2, 1):
        server.bytes_served = 0
        fetch(url, web, tmp_path, step)
        assert half < server.bytes_served <= 1.05 * (half + directory)
    assert server.connections <= web.settings.connections


@pytest.mark.parametrize("fault", ["drop", 429, 503, "redirect", "page", "whole", "corrupt"])
def test_faults_among_the_frames_change_nothing(server, web, tmp_path, fault):
    members = find_members(server.serve(write_zip(tmp_path / SINGLE_ZIP)), FOLDERS, web, tmp_path)
    server.faults += [None, None, fault, None, None, fault]
    assert Pool(tmp_path).add(members, web) == {}
    assert not server.faults
    assert fetch(tmp_path / SINGLE_ZIP, web, tmp_path) == (FILES, {})


def test_a_member_that_fails_its_crc_is_listed_and_the_rest_go_on(server, web, tmp_path):
    path, name = write_zip(tmp_path / SINGLE_ZIP), next(iter(FILES))
    with zipfile.ZipFile(path) as archive, path.open("r+b") as file:
        file.seek(archive.getinfo(name).header_offset + 5000)
        file.write(b"damage")
    files, damaged = fetch(server.serve(path), web, tmp_path)
    assert list(damaged) == [name]
    assert "fails the archive's CRC" in damaged[name]
    assert files == {other: data for other, data in FILES.items() if other != name}


def test_a_held_file_that_was_damaged_later_is_fetched_again_not_left_out(web, tmp_path):
    path = write_zip(tmp_path / SINGLE_ZIP)
    fetch(path, web, tmp_path)
    short, rotten, *_ = tmp_path.rglob("*.gz")
    os.truncate(short, 100)
    with rotten.open("r+b") as file:
        file.write(bytes(1000))
    with pytest.raises(PipelineError, match="lost or damaged; run: dvc repro"):
        read_for_training({"kind": "raw", "cause": "", "depth": str(rotten)})
    assert fetch(path, web, tmp_path) == (FILES, {})


def test_what_is_no_archive_gets_one_clear_error(server, web, tmp_path):
    path = write_zip(tmp_path / SINGLE_ZIP)
    os.truncate(path, 100_000)
    for location, message in [
        (path, "cannot list .* not a whole zip archive"),
        (tmp_path / "absent", "absent does not exist"),
        (server.url(SINGLE_ZIP), "HTTP 404"),
        (server.serve(path, "cut.zip"), "cannot list .* not a whole zip archive"),
    ]:
        with pytest.raises(PipelineError, match=message):
            find_members(str(location), FOLDERS, web, tmp_path)


def test_an_archive_other_than_the_listed_one_is_refused(server, web, tmp_path):
    members = find_members(server.serve(write_zip(tmp_path / SINGLE_ZIP)), FOLDERS, web, tmp_path)
    path = write_zip(tmp_path / SINGLE_ZIP, prefix="repacked/")
    with pytest.raises(PipelineError, match="is not the archive that was listed"):
        Pool(tmp_path).add(members, web)
    path.write_bytes(bytes(members.source_size[0]))
    with pytest.raises(PipelineError, match="32 files in a row"):
        Pool(tmp_path).add(members, web)


def test_an_outage_is_not_taken_for_a_missing_archive(server, tmp_path):
    url = served_parts(tmp_path, server)
    server.serve(write_zip(tmp_path / SINGLE_ZIP))
    server.faults.append(503)
    web = Web(WebSettings(mirrors=(server.url("empty"),), attempts=1))
    with pytest.raises(PipelineError, match="HTTP 503"):
        find_members(url, FOLDERS, web, tmp_path)


@pytest.mark.parametrize("ranges", [True, False])
def test_only_a_download_that_fits_may_start(server, web, tmp_path, ranges):
    server.ranges = ranges
    url = served_parts(tmp_path, server)
    os.truncate(tmp_path / "cafe.zip", 2 * shutil.disk_usage(tmp_path).free)
    archives = list(remote_archives(url, web).values())
    with nullcontext() if ranges else pytest.raises(PipelineError, match="is needed in"):
        estimate_room(archives, 0, 100, tmp_path / "downloads", tmp_path / "stores")
    with pytest.raises(PipelineError, match="is needed in"):
        estimate_room(archives, 0, None, tmp_path / "downloads", tmp_path / "stores")


def test_a_pool_of_a_later_format_is_refused(tmp_path):
    Pool(tmp_path).marker.write_text("2\n")
    with pytest.raises(PipelineError, match="has format 2"):
        Pool(tmp_path)
