"""The links by which DVC watches the user's own files, which dvc.yaml cannot name.

DVC hashes what a link points at, but fails on a broken link and never sees where one leads.
Run as a script, this clears links that no longer fit, so that `fetch` runs again.
"""

from pathlib import Path

from pipeline.files import remove


def links_of(profile: str) -> Path:
    return Path("data", profile, "fetch/links-safe-to-delete")  # DVC's error shows only this name


def clear_stale_links() -> None:
    for fetched in Path("data").glob("*/fetch"):
        links, manifest = links_of(fetched.parent.name), fetched / "manifest"
        relinked = manifest.is_symlink() and manifest.resolve() != (links / "manifest").resolve()
        if relinked or not all(link.exists() for link in links.glob("*")):
            remove(links)
            remove(manifest)


if __name__ == "__main__":
    clear_stale_links()
