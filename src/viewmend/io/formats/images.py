"""A folder of images: one view, which an estimator's encoder turns into features."""

from pathlib import Path

import numpy as np

from viewmend.data.codings import Coding
from viewmend.data.images import list_images, opens, unreadable_note
from viewmend.io.contents import Block, Contents
from viewmend.io.options import Options


def read_images(path: Path, options: Options, contents: Contents) -> list[Block]:
    """Only the files' headers are read here."""
    images = list_images(path)
    readable = np.array([opens(image) for image in images], bool)
    contents.note(path, f"took {len(images):,} images as one view, and their file names as IDs.")
    if not readable.all():
        contents.note(path, unreadable_note(images[~readable].tolist()))
    positions = np.where(readable, np.arange(len(images)), np.nan)[:, None]
    codings = {0: Coding("image", images.tolist())}
    return [
        Block(path.resolve().name, str(path), positions, images.index.to_numpy(), ["image"], None, codings)
    ]
