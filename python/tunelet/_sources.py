"""The program's own source files: what a pod needs to import, and what makes two runs the same program."""

from __future__ import annotations

import hashlib
import os
import sys
import sysconfig
from pathlib import Path

from ._errors import TuneletError

MAX_FILES = 10_000
_OWN = Path(__file__).resolve().parent


def _is_installed(path: Path) -> bool:
    standard = Path(sysconfig.get_paths()["stdlib"]).resolve()
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or standard in (path, *path.parents)


def _is_own(path: Path) -> bool:
    return (
        _OWN in path.parents or _OWN.parent / "tunelet_host" in path.parents or _OWN.parent / "startup" in path.parents
    )


def imported() -> dict[str, Path]:
    """By module name."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    plain = {
        n: Path(f) for n, f in files.items() if isinstance(f, str) and "site-packages" not in f and f.endswith(".py")
    }
    standard = os.path.dirname(os.__file__) + os.sep
    paths = {name: path.resolve() for name, path in plain.items() if not str(path).startswith(standard)}
    return {
        name: path for name, path in paths.items() if path.is_file() and not _is_installed(path) and not _is_own(path)
    }


def fingerprint() -> str:
    digest = hashlib.sha256()
    for name, path in sorted(imported().items()):
        digest.update(name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def package_files(folder: Path, name: str) -> dict[str, Path]:
    """A package's Python files, by their paths under a folder of `sys.path`."""
    files: dict[str, Path] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [each for each in folders if each.isidentifier() and each not in ("_dist", "__pycache__")]
        if "pyvenv.cfg" in names:
            folders[:] = []
        for path in (Path(parent, each) for each in names if each.endswith(".py")):
            files[str(name / path.relative_to(folder))] = path
        if len(files) > MAX_FILES:
            raise TuneletError(
                f"{folder} has over {MAX_FILES} Python files, which is the limit; install it in the image"
            )
    return files


def own_package() -> dict[str, Path]:
    return package_files(_OWN, "tunelet")


def program_files() -> dict[str, Path]:
    """Each imported module that is not installed, with its whole package, and what lies beside the script."""
    tops: dict[str, Path] = {}
    beside = Path(sys.path[0] or ".").resolve()
    if beside.is_dir() and not _is_installed(beside):
        tops = {
            path.name: path for path in beside.iterdir() if path.suffix == ".py" or os.path.isfile(path / "__init__.py")
        }
    for name, path in imported().items():
        depth = name.count(".") + (path.name == "__init__.py")
        top = name.partition(".")[0]
        if name not in ("__main__", "__mp_main__", "sitecustomize") and depth <= len(path.parents):
            tops.update({top: path.parents[depth - 1]} if depth else {f"{top}.py": path})
    files: dict[str, Path] = {}
    for name, path in tops.items():
        files.update(package_files(path, name) if path.is_dir() else {name: path} if path.is_file() else {})
    return files
