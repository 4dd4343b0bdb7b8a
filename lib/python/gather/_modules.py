"""Parses IR, for code that is kept in the user's cache."""

import os
import warnings
from pathlib import Path

from gather import _core

BACKENDS = {"cpu": 0, "reference": 1, "cuda": 2, "vulkan": 3}


def cache_folder() -> Path | None:
    chosen = os.environ.get("GATHER_CACHE_DIR")
    if chosen is None:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gather"
    return Path(chosen).expanduser() if chosen else None


def parse(source: bytes, name: str) -> _core.Module:
    module = _core.Module(source, os.fsencode(name))
    try:
        if folder := cache_folder():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            module.set_cache(os.fsencode(folder))
    except (OSError, RuntimeError, ValueError) as problem:
        advice = "set GATHER_CACHE_DIR to another folder, or to nothing"
        warnings.warn(f"compiled code is not kept on disk ({problem}); {advice}", stacklevel=1)
    return module
