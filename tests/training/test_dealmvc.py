from dataclasses import replace

import numpy as np
import pytest
import torch

from viewmend.training.dealmvc import Objective, dealmvc_terms
from viewmend.training.grouping import refine_clusters
from viewmend.training.loop import Monitor
from viewmend.training.networks.calibration import calibration_loss, pseudo_label_graph, similarity_graph
from viewmend.training.networks.fusion import AdaptiveFusion
from viewmend.training.presets import DEALMVC_PRESETS, Stage
from viewmend.training.trainer import Trainer

OBJECTIVE = Objective(True, True, True, True, True, alpha=1.0, beta=1.0, mu=1.0, tau=0.5)


@pytest.fixture
def trainer():
    inputs = torch.nn.functional.normalize(
        torch.randn(3, 20, 6, generator=torch.Generator().manual_seed(0)), dim=-1
    )
    preset = replace(DEALMVC_PRESETS["fast"], pretrain=Stage(1, 1e-3), input_noise=0.0, gain=2.0)
    trainer = Trainer(inputs, torch.ones(3, 20), torch.ones(3, 20), preset, 0, Monitor())
    trainer.pretrain()
    trainer.start_head(trainer.cluster(3))
    return trainer


def terms_and_fusion(trainer):
    fusion = AdaptiveFusion(3, trainer.preset.widths[-1], trainer.generator, attention=True, sampling=True)
    return dealmvc_terms(trainer.forward(torch.arange(20)), fusion, trainer.pairs(), OBJECTIVE, 1.0), fusion


def test_the_terms_are_those_of_the_fused_codes_and_of_every_pair(trainer):
    terms, fusion = terms_and_fusion(trainer)
    net = trainer.backbone
    codes = net.encoder(trainer.inputs)

    def calibration(a, b):
        graph = pseudo_label_graph(net.head(a).softmax(1), net.head(b).softmax(1), OBJECTIVE.tau)
        return calibration_loss(similarity_graph(net.projector(a), net.projector(b)), graph), graph

    fused = sum(w * z for w, z in zip(fusion.weights, codes, strict=True))
    loss, whole = calibration(fused, fused)
    pairs = [calibration(codes[m], codes[n]) for m, n in [(0, 1), (0, 2), (1, 2)]]
    torch.testing.assert_close(terms["global"], loss)
    torch.testing.assert_close(terms["local"], sum(loss for loss, _ in pairs))
    torch.testing.assert_close(terms["consistency"], sum((whole - w).square().mean() for _, w in pairs) / 3)


@pytest.mark.parametrize("term", ["global", "consistency"])
def test_gradients_reach_the_fusion_networks_and_the_head(trainer, term):
    terms, fusion = terms_and_fusion(trainer)
    terms[term].backward()
    for network in (fusion.query_key_value, fusion.feed_forward, fusion.sampler, trainer.backbone.head):
        assert all(weight.grad.abs().max() > 0 for weight in network.weights)


def test_refining_corrects_stray_labels_and_keeps_long_clusters_whole():
    truth = np.arange(200) % 2
    features = np.random.default_rng(0).normal(size=(200, 4)) * [5, 0.1, 1, 1]
    features[:, 1] += 2 * truth
    start = np.where(np.arange(200) < 40, 1 - truth, truth)
    found = refine_clusters(torch.tensor(features[None]).float(), torch.ones(1, 200), torch.tensor(start), 2)
    assert (found == truth).mean() > 0.98


def test_dropout_zeroes_its_share_of_the_inputs_and_scales_up_the_rest(trainer):
    seen = []
    trainer.backbone.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    trainer.preset = replace(trainer.preset, dropout=0.75)
    trainer.forward(torch.arange(20))
    kept = seen[0] != 0
    assert kept.float().mean() == pytest.approx(0.25, abs=0.07)
    torch.testing.assert_close(seen[0][kept], 4 * trainer.inputs[kept])
