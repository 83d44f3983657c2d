"""Turn a view of texts or images into features, the same way at fit and at predict."""

from typing import Any

from viewmend.data.codings import Coding
from viewmend.data.encoders.pretrained import Pretrained
from viewmend.data.encoders.words import Words
from viewmend.errors import InputError

type Encoder = Words | Pretrained
TFIDF = "tfidf"
IMAGE_MODEL = "facebook/dinov2-small"


def fit_encoder(items: Coding, model: Any, view: str) -> Encoder:
    """The encoder of these texts or images; `model` is a model's name or folder, or None for the default."""
    if items.kind == "image":
        if model == TFIDF:
            raise InputError(f"View {view!r} holds images, which {TFIDF} cannot encode.")
        return Pretrained.open(IMAGE_MODEL if model is None else model, "image")
    return Words.fit(items.levels, view) if model in (None, TFIDF) else Pretrained.open(model, "text")
