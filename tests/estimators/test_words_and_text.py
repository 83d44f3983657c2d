"""Tables of words and free text, from fit to mend and through a model file."""

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

import viewmend

TRUTH = np.arange(150) % 3


def articles():
    """A title repeats its body's own four words, and both draw on their topic's."""
    rng = np.random.default_rng(0)
    own = [" ".join(f"w{j}" for j in rng.choice(120, 4, replace=False)) for _ in TRUTH]

    def texts(count):
        topics = (" ".join(f"topic{k}x{j}" for j in rng.integers(6, size=count)) for k in TRUTH)
        return [f"{topic} {words}" for topic, words in zip(topics, own, strict=True)]

    return pd.DataFrame({"title": texts(4), "body": texts(12)}, [f"a{i}" for i in range(len(TRUTH))])


def test_swapped_titles_go_back_and_a_missing_one_is_not_invented(tmp_path):
    clean = articles()
    clean.iloc[20, 0] = None
    table = clean.copy()
    table.iloc[[0, 1, 5, 9], 0] = clean.iloc[[1, 0, 9, 5], 0].to_numpy()
    table.insert(0, "desk", np.array(["sport", "arts", "money"])[TRUTH])
    model = viewmend.ViewMend(3, random_state=0).fit({"news": table})
    assert model.view_names_ == ["news", "title", "body"]
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.95

    model.save(tmp_path / "model")
    loaded = viewmend.load(tmp_path / "model")
    assert_array_equal(loaded.predict({"news": table.iloc[30:33, ::-1]}), model.labels_[30:33])
    assert_frame_equal(loaded.mend({"news": table})["news"], table.assign(title=clean["title"]))
    markers = model.find_markers({"news": table}, top=1).query("view != 'news'")
    assert markers["feature"].str.startswith("topic").all()
