"""The real tools, each installed once into the user's cache."""

import hashlib
import subprocess
import sys
import venv
from pathlib import Path

from wakeline_schemas.errors import WakelineError
from wakeline_tools.stack.cache import cached
from wakeline_tools.stack.java import fetch_jars
from wakeline_tools.terminal import announce

EXAMPLES = Path(__file__).absolute().parents[1]


def programs_of(tool: str) -> Path:
    """The `bin` folder of an environment that holds the example's pinned packages."""
    pins = EXAMPLES / tool / "requirements.txt"

    def install(folder: Path) -> None:
        announce(f"Installing {tool} into {folder} (first run only)")
        venv.create(folder, symlinks=True, with_pip=True)
        log_file = folder / "pip.log"
        # The file pins every package, so there is nothing to resolve.
        command = [folder / "bin" / "pip", "install", "--no-deps", "--no-compile", "--requirement", pins]
        with log_file.open("wb") as log:
            if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode != 0:
                raise WakelineError(f"pip cannot install {pins}. See {log_file}.")

    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    return cached(f"{tool}-{python}-{_digest(pins)}", install) / "bin"


def spark_jars() -> list[Path]:
    pom = EXAMPLES / "spark" / "pom.xml"

    def download(folder: Path) -> None:
        announce(f"Downloading Spark's listener into {folder} (first run only)")
        (folder / "pom.xml").write_bytes(pom.read_bytes())
        fetch_jars(folder)

    return sorted((cached(f"spark-jars-{_digest(pom)}", download) / "libs").glob("*.jar"))


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:12]
