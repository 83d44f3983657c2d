"""Embeddings that were computed before, kept in a SQLite file a model and keyed by content."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from viewmend.errors import require


class Cache:
    """A cache that cannot be read or written is an empty one: it only ever saves time."""

    def __init__(self, model: str) -> None:
        assets = require("huggingface_hub", "encoders").constants.HF_ASSETS_CACHE
        self.path = Path(assets) / "viewmend" / f"{model}.sqlite"

    def get(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """The embeddings of those keys that have one."""
        found = {}
        with suppress(sqlite3.Error, OSError), self._open() as database:
            for key in keys:
                for (vector,) in database.execute("SELECT vector FROM embeddings WHERE key = ?", (key,)):
                    found[key] = np.frombuffer(vector, "<f4")
        return found

    def put(self, embeddings: dict[bytes, np.ndarray]) -> None:
        """Keep these embeddings, at once, so that an interrupted run loses nothing."""
        rows = [(key, vector.astype("<f4").tobytes()) for key, vector in embeddings.items()]
        with suppress(sqlite3.Error, OSError), self._open() as database:
            database.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)")
            yield database
