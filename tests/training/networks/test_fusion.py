"""DealMVC's Eq. 2-5 against plain loops."""

import pytest
import torch

from viewmend.training.networks.fusion import FOLLOW, HEAD_WIDTH, HEADS, MAX_SCORE, AdaptiveFusion, fuse


def test_attention(tiny):
    fusion = AdaptiveFusion(3, 4, tiny.generator, attention=True, sampling=True)
    expected = torch.zeros(3)
    for i in range(7):
        views = tiny.present[:, i] > 0
        z = tiny.features[views, i]
        z = (z - z.mean(1, True)) / (z.var(1, correction=0, keepdim=True) + 1e-5).sqrt()
        query, key, value = (part.chunk(HEADS, 1) for part in fusion.query_key_value(z).chunk(3, 1))
        heads = [
            v + (q @ k.T / HEAD_WIDTH**0.5).softmax(1) @ v for q, k, v in zip(query, key, value, strict=True)
        ]
        expected[views] += (MAX_SCORE * fusion.feed_forward(torch.cat(heads, 1)).tanh()).ravel().softmax(
            0
        ) / 7
    torch.testing.assert_close(fusion.attend(tiny.features, tiny.present), expected)


@pytest.mark.parametrize(
    ("attention", "sampling"), [(True, True), (True, False), (False, True), (False, False)]
)
def test_weights_follow_the_regulatory_factor(tiny, attention, sampling):
    fusion = AdaptiveFusion(3, 4, tiny.generator, attention, sampling)
    a = q = w = torch.full((3,), 1 / 3)
    for _ in range(3):
        if attention:
            a = fusion.attend(tiny.features, tiny.present)
        if sampling:
            q = (MAX_SCORE * fusion.sampler(q).tanh()).softmax(0)
        w = (1 - FOLLOW) * w + FOLLOW * a * q / (a @ q)
        torch.testing.assert_close(fusion(tiny.features, tiny.present), w)


def test_a_steady_preference_does_not_end_in_one_view(tiny):
    fusion = AdaptiveFusion(3, 4, tiny.generator, attention=False, sampling=True)
    fusion.sampler.biases[-1].data[..., 0] = 100
    for _ in range(200):
        weights = fusion(tiny.features, tiny.present)
    assert weights.argmax() == 0
    assert weights.min() > 0.15


def test_fuse(tiny):
    w, z = torch.tensor([0.5, 0.3, 0.2]), tiny.features
    mean, joined = (fuse(z, w[:, None] * tiny.present, concatenate) for concatenate in (False, True))
    torch.testing.assert_close(mean[0], sum(w[v] * z[v, 0] for v in range(3)))
    torch.testing.assert_close(mean[1], 0.6 * z[1, 1] + 0.4 * z[2, 1])
    assert torch.equal(joined[1], torch.cat([torch.zeros(4), z[1, 1], z[2, 1]]))
