"""Programs from conda-forge."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path

from wakeline_schemas.errors import WakelineError
from wakeline_tools.progress import progress_bar
from wakeline_tools.stack.cache import cache_root, cached
from wakeline_tools.terminal import announce


def conda_prefix(name: str, specs: Sequence[str], remedy: str) -> Path:
    """A cached installation of `specs`; `remedy` ends the error when they cannot be had."""

    def download(prefix: Path) -> None:
        wanted = " and ".join(specs)
        announce(f"Downloading {wanted} into {prefix} (first run only)")
        try:
            asyncio.run(_install(specs, prefix))
        except Exception as error:  # rattler's exceptions share no base class
            cause = one_safe_line(str(error))
            raise WakelineError(f"Cannot download {wanted} from conda-forge ({cause}). {remedy}") from error

    return cached(name, download)


def one_safe_line(text: str) -> str:
    """A downloader's complaint, without the credentials that a mirror's or a proxy's URL may hold."""
    return re.sub(r"://[^/\s]*@", "://", " ".join(text.split()))[:400]


async def _install(specs: Sequence[str], prefix: Path) -> None:
    import rattler  # Slow to load, and needed once.

    downloads = cache_root() / "conda"
    with progress_bar("Reading the package index"):
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=True)
