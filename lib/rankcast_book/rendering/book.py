"""Build the book's site, executing every chapter."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from rankcast.errors import InputError
from rankcast_book.paths import get_project_root

_JUPYTER_BOOK_SCRIPT = "from jupyter_book.cli.main import main; main()"


def build_book(
    output_directory: str | Path, repository_url: str | None = None, site_url: str | None = None
) -> Path:
    """Write the site into `output_directory`, and return the path of its front page.

    The two URLs override those in `_config.yml`. Any warning fails the build.
    """
    for name, url in {"repository_url": repository_url, "site_url": site_url}.items():
        if url and not re.fullmatch(r"https?://[^\s\"'()<>{}\\]+", url):
            raise InputError(f'`{name}` must be an http or https URL; got "{url}".')
    with tempfile.TemporaryDirectory(prefix="rankcast-") as temporary_directory:
        source_directory = Path(temporary_directory, "book")
        copy_sources(source_directory, repository_url, site_url)
        site_directory = run_jupyter_book(source_directory)
        shutil.copytree(site_directory, output_directory, dirs_exist_ok=True)
    return Path(output_directory, "index.html")


def copy_sources(source_directory: Path, repository_url: str | None, site_url: str | None) -> None:
    """Copy `book/` to `source_directory`, with the configuration adjusted to make it the root.

    Building from a copy puts the front page at `index.html`, and leaves an installation untouched.
    """
    root = get_project_root()
    # The assignments' sources hold their solutions.
    shutil.copytree(root / "book", source_directory, ignore=shutil.ignore_patterns("assignments"))
    toc, config = (
        yaml.safe_load((root / name).read_text("utf-8").replace(" book/", " "))
        for name in ("_toc.yml", "_config.yml")
    )
    repository = config["repository"]
    repository["url"] = (repository_url or repository["url"]).rstrip("/").removesuffix(".git")
    repository["path_to_book"] = "book"
    config["html"]["baseurl"] = site_url or config["html"]["baseurl"]
    for name, content in {"_toc.yml": toc, "_config.yml": config}.items():
        (source_directory / name).write_text(yaml.safe_dump(content), "utf-8")


def run_jupyter_book(source_directory: Path) -> Path:
    """Build the sources in `source_directory`, and return the directory of the site."""
    arguments = ["build", "-W", "--keep-going", "-q", str(source_directory)]
    command = [sys.executable, "-P", "-c", _JUPYTER_BOOK_SCRIPT, *arguments]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        logs = [path.read_text("utf-8") for path in source_directory.rglob("*.err.log")]
        sys.exit("\n".join([*logs, "The book did not build, for the reasons above."]))
    return source_directory / "_build" / "html"
