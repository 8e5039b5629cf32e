"""Installs and builds what the tests and the benchmark run.

Everything lands in $WORK_DIR (.work in the checkout by default) and is reused until its inputs
change. Only the standard library is used, since this runs before any environment exists:
`python3 -m interop.toolchain interop|bench` prints the interpreter of that folder's environment.
"""

import contextlib
import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = Path(os.environ.get("WORK_DIR", ROOT / ".work")).resolve()


def run(*command: str | Path) -> None:
    """Runs a set-up command, keeping standard output free for results."""
    subprocess.run(command, check=True, cwd=ROOT, stdout=sys.stderr)


@contextlib.contextmanager
def making(name: str) -> Iterator[None]:
    """Keeps other processes, such as pytest's workers, from making WORK/name at the same time."""
    WORK.mkdir(parents=True, exist_ok=True)
    with open(WORK / f".{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, inputs: list[Path], make: Callable[[Path], None]) -> Path:
    """Returns the folder WORK/name, which `make` fills unless it did so for the same inputs."""
    folder = WORK / name
    stamp = folder / ".inputs"
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    with making(name):
        if not stamp.exists() or stamp.read_text() != digest:
            print(f"making {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            stamp.write_text(digest)
    return folder


@functools.cache
def python(folder: str) -> Path:
    """Returns the interpreter of an environment that holds folder/requirements.txt."""
    requirements = ROOT / folder / "requirements.txt"

    def install(env: Path) -> None:
        run(sys.executable, "-m", "venv", env)
        run(env / "bin/pip", "install", "--quiet", "--requirement", requirements)

    return cached(f"python-{Path(folder).name}", [requirements], install) / "bin/python"


def jars(name: str, pom: Path) -> Path:
    """Returns the folder WORK/name, with the jars that pom depends on."""

    def download(out: Path) -> None:
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
        run("mvn", "--batch-mode", "--quiet", "--file", pom, goal, f"-DoutputDirectory={out}")

    return cached(name, [pom], download)


@functools.cache
def java() -> tuple[str, ...]:
    """Compiles interop/java and bench/java; returns the command that a class name completes."""
    pom = ROOT / "interop/java/pom.xml"
    sources = [*sorted(ROOT.glob("interop/java/*.java")), *sorted(ROOT.glob("bench/java/*.java"))]

    # The JDBC driver goes last, so that nothing bundled in it hides a library.
    libraries = sorted(jars("jars", pom).glob("*.jar"), key=lambda j: "jdbc" in j.name)
    class_path = os.pathsep.join(map(str, libraries))
    classes = cached(
        "classes",
        [pom, *sources],
        lambda out: run("javac", "-proc:none", "-cp", class_path, "-d", out, *sources),
    )
    return (
        "java",
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
        "-Duser.timezone=UTC",
        "-Dfile.encoding=UTF-8",
        f"-Djava.util.logging.config.file={os.devnull}",
        "-cp",
        f"{classes}{os.pathsep}{class_path}",
    )


@functools.cache
def flightd() -> Path:
    """Returns $SERVER_BINARY if it is set, else the server built from the checkout."""
    if given := os.environ.get("SERVER_BINARY"):
        return Path(given).resolve()
    binary = WORK / "bin/flightd"
    with making("bin"):
        run("env", "CGO_ENABLED=0", "go", "build", "-o", binary, "./cmd/flightd")
    return binary


if __name__ == "__main__":
    print(python(sys.argv[1]))
