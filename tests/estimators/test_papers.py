"""AIRMVC and DealMVC as users meet them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.metrics import roc_auc_score

import viewmend
from viewmend import AIRMVC, DealMVC, InputError
from viewmend.datasets import corrupt, make_views
from viewmend.errors import TrainingError
from viewmend.metrics import evaluate
from viewmend.training.presets import AIRMVC_PRESETS, DEALMVC_PRESETS, Stage

CLEAN = make_views(240, 4, (24, 16, 12), random_state=0)
NOISY, MASK = corrupt(CLEAN, 0.3, where="rest", random_state=0)
SMALL = NOISY[:60]
PRESETS = {AIRMVC: AIRMVC_PRESETS, DealMVC: DEALMVC_PRESETS}
both = pytest.mark.parametrize("method", [AIRMVC, DealMVC])


def accuracy(labels):
    return evaluate(CLEAN.labels, labels)["acc"]


@cache
def fitted(method):
    return method(4, random_state=0).fit(NOISY if method is AIRMVC else CLEAN)


@cache
def small(method, **params):
    return method(4, **{"random_state": 0, **params}).fit(SMALL)


def terms(model):
    return {name.removeprefix("train/") for name in model.history_ if name.startswith("train/")}


@both
def test_it_finds_the_groups_and_predicts_its_own_labels(method):
    model, views = fitted(method), NOISY if method is AIRMVC else CLEAN
    assert accuracy(model.labels_) >= max(0.95, accuracy(model.warm_labels_) - 0.02)
    assert np.array_equal(model.predict(views), model.labels_)
    assert model.predict_proba(views[:5]) == pytest.approx(model.predict_proba(views)[:5], abs=1e-5)
    assert model.view_weights_.sum() == pytest.approx(1)


def test_airmvc_doubts_the_noisy_rows_and_never_the_trusted_view():
    model = fitted(AIRMVC)
    assert (model.clean_proba_[:, 0] == 1).all()
    assert roc_auc_score(MASK[:, 1:].ravel(), -model.clean_proba_[:, 1:].ravel()) > 0.9
    assert model.view_weights_.argmax() == 0


def test_dealmvc_judges_no_row():
    assert (small(DealMVC).clean_proba_ == 1).all()


@pytest.mark.parametrize("term", ["local", "global"])
def test_training_lowers_the_calibration_losses(term):
    values = fitted(DealMVC).history_[f"train/{term}"]
    assert np.mean(values[-6:]) < np.mean(values[:6])


def test_contrast_draws_a_cluster_together():
    def tightness(model):
        return np.mean([np.linalg.norm(model.embedding_[SMALL.labels == k].mean(0)) for k in range(4)])

    assert tightness(small(AIRMVC)) > tightness(small(AIRMVC, contrast=False)) + 0.02


def test_rectification_draws_noisy_rows_to_the_trusted_views_cluster():
    def agreement(model):
        clusters = model.assess(NOISY).view_cluster
        return (clusters == clusters[:, :1])[MASK].mean()

    assert agreement(fitted(AIRMVC)) > agreement(AIRMVC(4, rectify=False, random_state=0).fit(NOISY)) + 0.1


def test_a_weak_trusted_view_neither_spoils_the_clusters_nor_gets_sound_rows_doubted():
    weak = make_views(240, 4, (24,), separation=0.8, random_state=1)
    first = weak.matrices[0][np.argsort(weak.labels)][np.argsort(np.argsort(CLEAN.labels))]
    model = AIRMVC(4, random_state=0).fit([first, *CLEAN.matrices[1:]])
    assert accuracy(AIRMVC(4, random_state=0).fit([first]).labels_) < 0.6
    assert accuracy(model.labels_) > 0.9
    assert (model.clean_proba_ < 0.5).mean() < 0.02


def test_without_its_three_parts_airmvc_is_a_plain_autoencoder():
    model = AIRMVC(4, identify=False, rectify=False, contrast=False, random_state=0).fit(CLEAN)
    assert set(model.history_) == {"pretrain/reconstruction", "train/reconstruction", "head/labels"}
    assert accuracy(model.labels_) > 0.9


def test_new_rows_are_judged_like_the_fitted_ones():
    model = AIRMVC(4, random_state=0).fit(NOISY[:160])
    assert roc_auc_score(MASK[160:, 1:].ravel(), -model.predict_clean_proba(NOISY[160:])[:, 1:].ravel()) > 0.9


@both
def test_long_training_does_not_collapse(method):
    preset = replace(PRESETS[method]["fast"], train=Stage(150, 1e-2, 120), tune=Stage(0, 0.0))
    model = method(4, preset=preset, random_state=0).fit(CLEAN[:120])
    assert np.bincount(model.labels_, minlength=4).min() >= 15
    assert np.linalg.norm(model.embedding_.mean(0)) < 0.7  # unit rows: 1 if all were alike


@pytest.mark.parametrize(
    ("method", "params", "gone"),
    [
        (AIRMVC, {"identify": False}, set()),
        (AIRMVC, {"rectify": False}, {"rectification"}),
        (AIRMVC, {"identify": False, "rectify": False}, {"rectification"}),
        (AIRMVC, {"contrast": False}, {"contrast"}),
        (AIRMVC, {"alpha": 5.0}, set()),
        (AIRMVC, {"beta": 5.0}, set()),
        (AIRMVC, {"tau": 0.3}, set()),
        (AIRMVC, {"trusted_view": 1}, set()),
        (AIRMVC, {"random_state": 1}, set()),
        (DealMVC, {"local_calibration": False}, {"local"}),
        (DealMVC, {"global_calibration": False}, {"global"}),
        (DealMVC, {"consistency": False}, {"consistency"}),
        (DealMVC, {"attention": False}, set()),
        (DealMVC, {"sampling": False}, set()),
        (DealMVC, {"attention": False, "sampling": False}, set()),
        (DealMVC, {"alpha": 5.0}, set()),
        (DealMVC, {"beta": 5.0}, set()),
        (DealMVC, {"mu": 50.0}, set()),
        (DealMVC, {"tau": 0.3}, set()),
    ],
)
def test_each_parameter_changes_the_model_and_drops_only_its_own_term(method, params, gone):
    default, changed = small(method), small(method, **params)
    assert terms(default) - terms(changed) == gone
    assert np.abs(changed.embedding_ - default.embedding_).max() > 1e-3


def test_without_identification_every_row_is_clean():
    assert (small(AIRMVC, identify=False).clean_proba_ == 1).all()
    assert small(AIRMVC).clean_proba_.min() < 0.5


def test_without_fusion_networks_the_views_weigh_the_same():
    assert small(DealMVC, attention=False, sampling=False).view_weights_ == pytest.approx([1 / 3] * 3)
    assert np.ptp(small(DealMVC).view_weights_) > 0.01


def test_the_trusted_view_goes_by_position_or_name():
    by_position, by_name = small(AIRMVC, trusted_view=1), small(AIRMVC, trusted_view="view2")
    assert np.array_equal(by_name.clean_proba_, by_position.clean_proba_)
    assert (by_name.clean_proba_ == 1).all(0).tolist() == [False, True, False]


@both
def test_a_seed_repeats_the_fit_and_global_state_is_left_alone(method, capsys):
    before, stages = torch.get_rng_state(), []

    def callback(stage, step, total, embed):
        stages.append((stage, embed().shape))

    again = method(4, random_state=0, callback=callback).fit(SMALL)
    assert np.array_equal(again.embedding_, small(method).embedding_)
    assert torch.equal(torch.get_rng_state(), before)
    assert {("pretrain", again.embedding_.shape), ("train", again.embedding_.shape)} <= set(stages)
    assert capsys.readouterr() == ("", "")


@both
def test_verbose_shows_the_stages(method, capsys):
    method(2, verbose=True, random_state=0).fit(SMALL[:10])
    assert "pretrain" in capsys.readouterr().err


@both
def test_missing_rows_and_cells(method):
    rng = np.random.default_rng(0)
    matrices = [np.where(rng.random(x.shape) < 0.03, np.nan, x) for x in CLEAN.matrices]
    missing = np.arange(240)[:, None] % 5 == np.arange(3)
    missing[0] = True
    for matrix, rows in zip(matrices, missing.T, strict=True):
        matrix[rows] = np.nan
    model = method(4, random_state=0).fit(matrices)
    assert accuracy(model.labels_) > 0.93
    assert model.labels_[0] == -1
    assert model.predict_proba(matrices)[0] == pytest.approx([0.25] * 4)
    assert not model.clean_proba_[missing].any()
    assert accuracy(model.predict([None, CLEAN.matrices[1], sparse.csr_array(CLEAN.matrices[2])])) > 0.9


@both
@pytest.mark.parametrize(("n_samples", "n_views"), [(60, 1), (60, 6), (2, 2)])
def test_any_number_of_views_and_samples(method, n_samples, n_views):
    views = make_views(n_samples, 2, (8,) * n_views, separation=6, random_state=0)
    assert evaluate(views.labels, method(2, random_state=0).fit_predict(views))["acc"] > 0.95


@both
def test_the_paper_preset_has_the_published_networks(method):
    paper = PRESETS[method]["paper"]
    stages = {
        name: replace(stage, max_steps=1) for name, stage in vars(paper).items() if isinstance(stage, Stage)
    }
    model = method(2, preset=replace(paper, **stages), random_state=0).fit(SMALL.matrices[:2])
    assert model.model_.backbone.encoder.config["widths"] == [24, 500, 500, 2000, 512]
    head = [512, 512, 2] if method is AIRMVC else [512, 2]
    assert model.model_.backbone.head.config["widths"] == head
    assert model.embedding_.shape == (60, 512)


@both
@pytest.mark.parametrize("bf16", [False, True])
def test_the_paper_recipe_learns_and_saves(method, bf16, tmp_path, monkeypatch):
    monkeypatch.setattr("viewmend.training.device.has_bf16", lambda device: bf16)
    paper = PRESETS[method]["paper"]
    stages = {
        name: replace(stage, lr=5e-3, max_steps=40 if name != "warm" else 150)
        for name, stage in vars(paper).items()
        if isinstance(stage, Stage)
    }
    preset = replace(paper, widths=(32, 16), decoder_widths=(32,), **stages)
    model = method(4, preset=preset, random_state=0).fit(CLEAN)
    assert accuracy(model.labels_) > 0.8
    model.save(tmp_path / "model.viewmend")
    loaded = viewmend.load(tmp_path / "model.viewmend")
    assert loaded.preset == preset
    assert np.array_equal(loaded.predict_proba(CLEAN), model.predict_proba(CLEAN))


@both
def test_a_loss_that_overflows_stops_the_fit(method):
    with pytest.raises(TrainingError, match="loss became nan at step 2 of the train stage"):
        method(2, beta=1e300, tau=0.0, random_state=0).fit(SMALL)


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        (AIRMVC, "trusted_view", 3),
        (AIRMVC, "trusted_view", "rna"),
        (AIRMVC, "identify", "no"),
        (AIRMVC, "alpha", -1),
        (AIRMVC, "preset", "slow"),
        (DealMVC, "mu", np.nan),
        (DealMVC, "tau", 1.5),
    ],
)
def test_a_bad_parameter_is_named(method, name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        method(2, **{name: value}).fit(SMALL)
