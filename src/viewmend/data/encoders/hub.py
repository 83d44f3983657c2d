"""Find a pretrained model's files: in a folder, in Hugging Face's cache, or by downloading them."""

import hashlib
import sys
from functools import lru_cache
from pathlib import Path

from viewmend.errors import InputError, require

_WANTED = ["*.json", "*.txt", "*.model", "model*.safetensors"]  # no pickles and no code
_UNWANTED = ["onnx/*", "openvino/*", "model.*.safetensors"]


def model_folder(name: str, revision: str | None = None) -> Path:
    """The folder that holds the model. Nothing is fetched for one that is here already."""
    folder = Path(name)
    if not folder.is_dir():
        if folder.is_absolute() or name.startswith("."):
            raise InputError(f"The encoder's folder {name} does not exist. Name the right one in encoders.")
        folder = _snapshot(name, revision)
    if not _is_complete(folder):
        raise InputError(
            f"The encoder {name} has no config.json with weights in safetensors. "
            "Other weights are not loaded, as they can run code."
        )
    return folder


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("model*.safetensors"))


def _snapshot(name: str, revision: str | None) -> Path:
    hub = require("huggingface_hub", "encoders")
    options = {"revision": revision, "allow_patterns": _WANTED, "ignore_patterns": _UNWANTED}
    try:
        if _is_complete(folder := Path(hub.snapshot_download(name, local_files_only=True, **options))):
            return folder
    except FileNotFoundError:
        pass
    except ValueError as error:
        raise InputError(f"The encoder {name!r} is neither a folder nor a model's name.") from error
    print(
        f"Downloading the encoder {name} from Hugging Face to {hub.constants.HF_HUB_CACHE}.", file=sys.stderr
    )
    try:
        return Path(hub.snapshot_download(name, **options))
    except OSError as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The encoder {name} could not be downloaded: {cause}\nCheck the name, or give a model's folder."
        ) from error


def fingerprint(folder: Path) -> str:
    """SHA-256 of the model's weights, which tells whether two folders hold the same model."""
    return _digest(_stamps(folder, "model*.safetensors"))


def settings_digest(folder: Path) -> str:
    """SHA-256 of the files beside the weights that shape an embedding, such as the tokenizer's."""
    return _digest(_stamps(folder, "*.json", "*.txt", "*.model", "*/config.json"))


def _stamps(folder: Path, *patterns: str) -> tuple[tuple[Path, int, int], ...]:
    files = sorted(path for pattern in patterns for path in folder.glob(pattern))
    return tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in files)


@lru_cache(maxsize=8)
def _digest(files: tuple[tuple[Path, int, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, _, _ in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
