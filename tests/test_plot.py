import io

import numpy as np
import pytest
from known_fit import KnownFit
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError

from viewmend import InputError, plot

NAMES = (r"$\x$", "<script>", "=1+1")


@pytest.fixture(scope="module")
def model():
    return KnownFit(names=NAMES).fit()


@pytest.fixture
def ax():
    """Axes that are rendered after the test, which fails if a name was taken for mathematics."""
    ax = Figure().add_subplot()
    yield ax
    ax.figure.savefig(io.BytesIO(), format="svg")


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_the_map_has_a_colour_a_cluster(model, ax):
    assert plot.embedding(model, ax=ax) is ax
    colours = ax.collections[0].get_facecolors()
    assert (
        len(np.unique(np.column_stack([colours, model.labels_]), axis=0))
        == len(np.unique(colours, axis=0))
        == 3
    )


def test_the_map_takes_classes(model, ax):
    plot.embedding(model, np.array([*NAMES[:2], None])[model.labels_], ax)
    assert texts(ax.texts) == list(NAMES[:2])


def test_reliability_ignores_missing_rows(model, ax):
    plot.embedding(model, "reliability", ax)
    assert (ax.collections[0].get_array() < 0.5).sum() == 60


def test_sizes(model, ax):
    assert [bar.get_height() for bar in plot.cluster_sizes(model, ax).patches] == [100] * 3


def test_weights(model, ax):
    assert [bar.get_width() for bar in plot.view_weights(model, ax).patches] == [0.5, 0.3, 0.2]
    assert texts(ax.get_yticklabels()) == list(NAMES)


def test_bad_rows_show_missing_ones_apart(model, ax):
    assert texts(plot.bad_rows(model, ax=ax).texts) == ["0%", "25%", "0%"]
    assert texts(ax.get_yticklabels())[1] == "<script>\n(20% missing)"


def test_markers(model, ax):
    views = model.views()
    best = model.find_markers(views, top=1).query("cluster == 2")
    plot.markers(model, views, 2, top=1, ax=ax)
    assert sorted(bar.get_width() for bar in ax.patches) == sorted(best["effect"])
    assert len(ax.patches) == 3


def test_agreement(model, ax):
    assert texts(plot.agreement(model, model.views(), ax).texts)[:3] == ["100%", "75%", "100%"]


def test_the_chosen_number_is_marked(model, ax):
    scores, chosen = plot.k_scores(model, ax).lines
    assert dict(scores.get_xydata()) == model.k_scores_
    assert chosen.get_xdata()[0] == 3


def test_training_gives_each_terms_ends(model, ax):
    assert texts(plot.training(model, ax).texts) == ["4.84 → 1.03"]  # means of the first and last steps
    assert texts(ax.get_yticklabels()) == ["train: contrast"]


def test_confusion(model, ax):
    plot.confusion(model, np.array(NAMES)[model.labels_], ax)
    np.testing.assert_array_equal(ax.images[0].get_array(), np.eye(3))
    assert texts(ax.get_yticklabels()) == sorted(NAMES)


def test_mended_images_are_three_named_rows(ax):
    clean = np.arange(12.0).reshape(2, 6)
    sheet = plot.mended_images(clean, clean + 100, clean + 200, (2, 3), ax).images[0]
    assert texts(ax.get_yticklabels()) == ["Clean", "Corrupted", "Mended"]
    np.testing.assert_array_equal(sheet.get_array()[-2:, -3:], clean[1].reshape(2, 3) + 200)
    assert sheet.get_clim() == (0, 11)


def test_without_axes_each_call_makes_a_figure(model):
    first, second = plot.view_weights(model), plot.view_weights(model)
    assert {first.figure.number, second.figure.number} <= set(pyplot.get_fignums())
    assert first.figure is not second.figure
    pyplot.close("all")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: plot.embedding(model, "size"), "color must be"),
        (lambda model: plot.confusion(model, [1, 2]), "each of the 300"),
        (lambda model: plot.confusion(model, [None] * 300), "No sample has a known class"),
        (lambda model: plot.markers(model, model.views(), 3), "from 0 to 2"),
        (lambda _: plot.mended_images(*np.zeros((3, 2, 6)), (2, 2)), "2 × 2 pixels"),
    ],
)
def test_bad_arguments_are_named(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model)


def test_a_model_without_the_numbers_is_refused(ax):
    with pytest.raises(NotFittedError):
        plot.training(KnownFit())
    model = KnownFit().fit()
    model.k_scores_ = {}
    del model.labels_
    with pytest.raises(InputError, match="was given"):
        plot.k_scores(model)
    with pytest.raises(InputError, match="loaded from a file"):
        plot.embedding(model)
    assert len(plot.view_weights(model, ax).patches) == 3
