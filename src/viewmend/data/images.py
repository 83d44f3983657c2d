"""Image files: which of a folder's files they are, and their pixels."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewmend.errors import InputError, require

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")
_DECODED = 1024  # pixels a side that a large JPEG is decoded at, at least


def is_image_name(name: str) -> bool:
    """Whether a file's name ends as an image's does."""
    return name.lower().endswith(SUFFIXES)


def holds_images(folder: Path) -> bool:
    """Whether a folder is one of images, perhaps with captions, and not of tables and a plot."""
    names = [path.name for path in islice(folder.rglob("*.*"), 1000) if not path.name.startswith(".")]
    return 3 * sum(map(is_image_name, names)) > len(names)


def list_images(folder: Path) -> pd.Series:
    """The paths of the images in a folder and below it, by ID: the file's name without its suffix.

    Where subfolders repeat a name, all IDs are the paths from `folder`. Hidden files are passed over.
    """
    found = sorted(path.relative_to(folder) for path in folder.rglob("*") if is_image_name(path.name))
    found = [path for path in found if not any(part.startswith(".") for part in path.parts)]
    ids = pd.Index([path.stem for path in found], dtype=object)
    if not ids.is_unique:
        ids = pd.Index([path.with_suffix("").as_posix() for path in found], dtype=object)
    if not ids.is_unique:
        raise InputError(
            f"{folder} has several images named {ids[ids.duplicated()][0]!r}. Keep one a sample."
        )
    return pd.Series([str(folder / path) for path in found], ids, dtype=object)


def unreadable_note(paths: Sequence[str]) -> str:
    """The note on images that count as missing."""
    return f"{len(paths):,} image(s) cannot be read and count as missing, such as {', '.join(paths[:3])}."


def opens(path: str) -> bool:
    """Whether a file begins as an image does."""
    try:
        _open(path).close()
    except OSError:
        return False
    return True


def _open(path: str) -> Any:
    pil = require("PIL.Image", "encoders")
    if not Path(path).is_file():
        raise FileNotFoundError(path)
    try:
        return pil.open(path, formats=["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF"])
    except (ValueError, pil.DecompressionBombError) as error:
        raise OSError(path) from error


def read_image(path: str) -> Any:
    """The image upright, in 8-bit RGB and on white, or None if it cannot be read."""
    pil, operations = require("PIL.Image", "encoders"), require("PIL.ImageOps", "encoders")
    try:
        with _open(path) as file:
            file.draft("RGB", (_DECODED, _DECODED))
            image = operations.exif_transpose(file)
    except OSError, ValueError, SyntaxError:
        return None
    if image.mode.startswith(("I", "F")):  # A plain conversion would clip 16-bit and float pixels to white.
        pixels = np.nan_to_num(np.asarray(image, np.float64), posinf=0, neginf=0)
        image = pil.fromarray(np.uint8(255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)))
    return pil.alpha_composite(pil.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
