import pytest
import torch

from viewmend.training.networks.autoencoder import reconstruction_loss, view_mean
from viewmend.training.networks.blocks import ViewMLP


@pytest.mark.parametrize("n_views", [1, 3])
def test_each_view_goes_through_its_own_layers(tiny, n_views):
    net = ViewMLP(n_views, [4, 5, 2], tiny.generator)
    (w1, w2), (b1, b2) = net.weights, net.biases
    for view, (rows, outputs) in enumerate(zip(tiny.features, net(tiny.features), strict=True)):
        v = view % n_views
        torch.testing.assert_close(outputs, (rows @ w1[v] + b1[v]).relu() @ w2[v] + b2[v])


def test_weights_come_from_the_generator_alone_and_the_config_rebuilds_the_net(tiny):
    before = torch.get_rng_state()
    first, second = (ViewMLP(3, [4, 5, 2], torch.Generator().manual_seed(1)) for _ in range(2))
    rebuilt = ViewMLP(**first.config)
    rebuilt.load_state_dict(second.state_dict())
    assert torch.equal(rebuilt(tiny.features), first(tiny.features))
    assert torch.equal(torch.get_rng_state(), before)


def test_reconstruction_sums_the_views_mean_errors_without_padding_or_missing_rows(tiny):
    widths, rebuilt = [4, 2, 3], torch.randn(3, 7, 4, generator=tiny.generator)
    columns = (torch.arange(4) < torch.tensor(widths)[:, None]).float()
    expected = sum(
        (rebuilt[v] - tiny.features[v])[tiny.present[v] > 0, :width].square().mean()
        for v, width in enumerate(widths)
    )
    torch.testing.assert_close(reconstruction_loss(tiny.features, rebuilt, tiny.present, columns), expected)


def test_view_mean_skips_missing_views(tiny):
    tiny.present[:, 0] = 0
    mean = view_mean(tiny.features, tiny.present)
    assert not mean[0].any()
    torch.testing.assert_close(mean[1], tiny.features[1:, 1].mean(0))
