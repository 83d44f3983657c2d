import numpy as np
import pytest
import torch

from viewmend.errors import InputError, TrainingError
from viewmend.training import device
from viewmend.training.loop import Monitor, Schedule, train


def run(loss, parameters, schedule, monitor=None, weights=None):
    monitor = monitor or Monitor()
    generator = torch.Generator().manual_seed(0)
    train("stage", parameters, loss, 10, schedule, generator, monitor, lambda: np.ones((10, 2)), weights)
    return monitor.history


@pytest.mark.parametrize("fused", [True, False])
def test_it_is_adam_on_the_weighted_terms(fused):
    ours, theirs, unused = (torch.tensor([1.0, -2.0], requires_grad=True) for _ in range(3))
    history = run(
        lambda rows: {"a": ours.square().sum(), "b": ours.sum()},
        [ours, unused],
        Schedule(30, 4, 0.1, fused),
        weights={"b": 3},
    )
    optimiser = torch.optim.Adam([theirs], lr=0.1)
    for _ in range(30):
        optimiser.zero_grad()
        (theirs.square().sum() + 3 * theirs.sum()).backward()
        optimiser.step()
    torch.testing.assert_close(ours, theirs)
    assert unused.tolist() == [1, -2]
    assert {name: (len(values), values[0]) for name, values in history.items()} == {
        "stage/a": (30, 5),
        "stage/b": (30, -1),
    }


def test_every_epoch_holds_each_row_once_in_even_batches():
    x, seen = torch.zeros((), requires_grad=True), []
    run(lambda rows: seen.append(rows.tolist()) or {"a": x + 1}, [x], Schedule(6, 4, 0.1))
    epochs = [[row for batch in half for row in batch] for half in (seen[:3], seen[3:])]
    assert [len(batch) for batch in seen] == [4, 3, 3] * 2
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(10))
    assert epochs[0] != epochs[1]


def test_a_loss_that_turns_nan_stops_with_its_name_and_step():
    x, factors = torch.ones((), requires_grad=True), iter([1.0] * 30 + [np.nan] * 970)
    with pytest.raises(TrainingError, match="The bad loss became nan at step 31 of the stage stage"):
        run(lambda rows: {"good": x**2, "bad": x * next(factors)}, [x], Schedule(1000, 4, 0.1))
    assert len(list(factors)) > 900


def test_the_callback_follows_and_can_stop():
    x, calls = torch.zeros((), requires_grad=True), []

    def callback(stage, step, total, embed):
        calls.append((stage, step, total, embed().shape))
        return step == 50

    history = run(lambda rows: {"a": x + 1}, [x], Schedule(90, 4, 0.1), Monitor(callback=callback))
    assert calls == [("stage", 25, 90, (10, 2)), ("stage", 50, 90, (10, 2))]
    assert len(history["stage/a"]) == 50


@pytest.mark.parametrize("verbose", [True, False])
def test_the_progress_bar_goes_to_stderr_when_asked_for(verbose, capsys):
    x = torch.zeros((), requires_grad=True)
    run(lambda rows: {"a": x + 1}, [x], Schedule(2, 4, 0.1), Monitor(verbose))
    out, err = capsys.readouterr()
    assert not out
    assert "stage" in err if verbose else not err


def test_auto_is_cuda_where_present():
    assert device.resolve_device("auto").type == ("cuda" if torch.cuda.is_available() else "cpu")
    assert device.resolve_device("cpu") == torch.device("cpu")


@pytest.mark.parametrize("name", ["gpu", "cuda:x", "cuda:99", None])
def test_an_unknown_device_is_refused(name):
    with pytest.raises(InputError, match="device"):
        device.resolve_device(name)


@pytest.mark.parametrize(("native", "enabled"), [(True, True), (True, False), (False, True)])
def test_bf16_is_used_only_where_the_hardware_has_it(native, enabled, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    with device.autocast(torch.device("cpu"), enabled):
        product = torch.ones(2, 2) @ torch.ones(2, 2)
    assert product.dtype == (torch.bfloat16 if native and enabled else torch.float32)
