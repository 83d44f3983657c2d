"""Texts or images as the embeddings of a pretrained model, computed in batches and cached."""

import hashlib
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from viewmend.data.encoders import hub
from viewmend.data.encoders.cache import Cache
from viewmend.data.images import read_image, unreadable_note
from viewmend.data.stored import stored
from viewmend.errors import InputError

BATCH = 16
_RECIPE = 1  # Raise it when the same model and item give another embedding, so that caches start afresh.


@stored("pretrained", 1, "name takes revision weights width")
@dataclass(frozen=True)
class Pretrained:
    """Which model made a view's features. Its weights stay outside the model file.

    Attributes:
        name: its name on Hugging Face, or the absolute path of its folder.
        takes: "text" or "image".
        revision: the commit on Hugging Face, or None for a folder.
        weights: their SHA-256.
        width: the length of an embedding.
    """

    name: str
    takes: str
    revision: str | None
    weights: str
    width: int = 0
    view_kind = "continuous"

    @classmethod
    def open(cls, model: str | os.PathLike[str], takes: str) -> Self:
        """Find the model, downloading it if need be."""
        name = os.fspath(model)
        local = Path(name).expanduser()
        name = str(local.absolute()) if local.is_dir() else name
        folder = hub.model_folder(name)
        encoder = cls(name, takes, None if local.is_dir() else folder.name, hub.fingerprint(folder))
        return replace(encoder, width=encoder._measure(folder))

    @property
    def columns(self) -> list[str]:
        """The same for all views in one embedding space, which can then be compared directly."""
        return [f"{Path(self.name).name} {j}" for j in range(self.width)]

    def encode(self, items: Sequence[str], device: Any = "cpu") -> np.ndarray:
        """(items, width) embeddings of texts, or of the images at these paths; NaN for an unreadable one."""
        folder = hub.model_folder(self.name, self.revision)
        if hub.fingerprint(folder) != self.weights:
            raise InputError(f"The encoder {self.name} has other weights than it had at fit. Fit again.")
        cache, keys = self._cache(folder), [self._key(item) for item in items]
        known = cache.get(keys)
        fresh = {key: item for key, item in zip(keys, items, strict=True) if key and key not in known}
        waiting = sorted(fresh, key=lambda key: len(fresh[key]))  # Texts of like length need little padding.
        for start in _with_progress(
            range(0, len(waiting), BATCH), f"Encoding {len(waiting):,} {self.takes}s"
        ):
            batch = {key: self._load(fresh[key]) for key in waiting[start : start + BATCH]}
            if batch := {key: item for key, item in batch.items() if item is not None}:
                new = dict(zip(batch, self._network(folder, device)(list(batch.values())), strict=True))
                cache.put(new)
                known |= new
        if unread := [item for key, item in zip(keys, items, strict=True) if key not in known]:
            warnings.warn(unreadable_note(unread), stacklevel=2)
        gap = np.full(self.width, np.nan, np.float32)
        return np.array([known.get(key, gap) for key in keys], np.float32).reshape(len(keys), self.width)

    def _measure(self, folder: Path) -> int:
        """The length of an embedding, from that of a blank item. A cached one spares loading the model."""
        cache, key = self._cache(folder), b"blank"
        if not (known := cache.get([key])):
            blank = "a" if self.takes == "text" else np.zeros((64, 64, 3), np.uint8)
            cache.put(known := {key: self._network(folder, "cpu")([blank])[0]})
        return len(known[key])

    def _network(self, folder: Path, device: Any) -> Any:
        return _load_network(folder, self.name, self.takes, str(device), self._identity(folder))

    def _identity(self, folder: Path) -> str:
        return f"{self.takes}-{_RECIPE}-{self.weights[:24]}-{hub.settings_digest(folder)[:12]}"

    def _cache(self, folder: Path) -> Cache:
        return Cache(self._identity(folder))

    def _key(self, item: str) -> bytes:
        """The hash of a text or of a file's bytes; empty for a file that cannot be opened."""
        if self.takes == "text":
            return hashlib.sha256(item.encode(errors="replace")).digest()
        if not Path(item).is_file():
            return b""
        try:
            with Path(item).open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        except OSError:
            return b""

    def _load(self, item: str) -> Any:
        return item.encode(errors="replace").decode() if self.takes == "text" else read_image(item)


@lru_cache(maxsize=2)
def _load_network(folder: Path, name: str, takes: str, device: str, identity: str) -> Any:
    from viewmend.data.encoders.networks import Network

    return Network(folder, name, takes, device)


def _with_progress(steps: range, description: str) -> Any:
    """The steps, under a bar on stderr where that is a terminal or a notebook."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    shown = len(steps) > 1 and (console.is_terminal or console.is_jupyter)
    return track(steps, description, console=console, transient=True) if shown else steps
