import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a named file and return its path."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def always_lazy(monkeypatch):
    """Treat every matrix as large, and read it in many small pieces."""
    monkeypatch.setattr("viewmend.io.lazy.LAZY_BYTES", 0)
    monkeypatch.setattr("viewmend.io.lazy.CHUNK_BYTES", 200)
    monkeypatch.setattr("viewmend.io.formats.parquet.CHUNK_BYTES", 200)
