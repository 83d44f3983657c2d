"""Texts as counts of their words. The front end weights a view of this kind by TF-IDF."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from viewmend.data.stored import stored
from viewmend.errors import InputError

MAX_WORDS = 32_768  # the commonest are kept
MAX_TEXTS = 50_000  # that the vocabulary is drawn from
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"  # Thai, Japanese and Chinese, where each character counts as a word
_WORD = rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])+"  # Indic vowel signs are no \w


@stored("words", 1, "columns pattern")
@dataclass(frozen=True)
class Words:
    """A vocabulary, whose words name the view's columns, and the pattern that finds words in a text."""

    columns: list[str]
    pattern: str = _WORD
    view_kind = "sparse_counts"

    @classmethod
    def fit(cls, texts: Sequence[str], view: str) -> Self:
        counter = _counter(_WORD, max_features=MAX_WORDS)
        try:
            counter.fit(texts[:: len(texts) // MAX_TEXTS + 1])
        except ValueError as error:
            raise InputError(f"View {view!r} holds no words.") from error
        return cls(counter.get_feature_names_out().tolist())

    def encode(self, texts: Sequence[str], device: Any = "cpu") -> sparse.csr_array:
        """(texts, words) counts. A word that the fit did not see is passed over."""
        return sparse.csr_array(_counter(self.pattern, vocabulary=self.columns).transform(texts))


def _counter(pattern: str, **options: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(token_pattern=pattern, dtype=np.float32, **options)
