"""The one training loop. A method supplies its parameters and a function from a batch to named losses."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor
from torch.optim.adam import adam

from viewmend.errors import TrainingError

Embed = Callable[[], np.ndarray]
Callback = Callable[[str, int, int, Embed], bool | None]
Loss = Callable[[Tensor], dict[str, Tensor]]

REPORT_EVERY = 25  # steps between two looks at the losses; each look waits for the device


@dataclass(frozen=True)
class Schedule:
    """How long and how fast one stage trains. `fused=False` is plain Adam, a tensor at a time."""

    steps: int
    batch_size: int
    lr: float
    fused: bool = True


@dataclass
class Monitor:
    """Who follows a fit, over all its stages.

    Attributes:
        verbose: Show a progress bar on stderr.
        callback: Called as `callback(stage, step, total, embed)` every few steps and at a stage's
            last step; True stops the stage.
        history: "stage/term" -> the term's value at every step, before weighting.
    """

    verbose: bool = False
    callback: Callback | None = None
    history: dict[str, list[float]] = field(default_factory=dict)


def train(
    stage: str,
    parameters: Iterable[Tensor],
    loss: Loss,
    n_samples: int,
    schedule: Schedule,
    generator: torch.Generator,
    monitor: Monitor,
    embed: Embed,
    weights: Mapping[str, float] | None = None,
) -> None:
    """Minimise the weighted sum of the terms that `loss` returns, with Adam.

    Args:
        stage: Names the progress bar, the callback's calls and the history's entries.
        parameters: The tensors to train; those that a step's loss does not reach stay as they are.
        loss: From a batch's row positions (on the parameters' device) to float32 scalars, the
            same names at every step.
        n_samples: The rows to draw batches from.
        schedule: Steps, batch size and learning rate.
        generator: Orders the rows; on any device.
        monitor: Receives the history and the progress.
        embed: Gives the current embedding of all rows; only the callback calls it.
        weights: A factor a term; 1 for those not named.

    Raises:
        TrainingError: A term stopped being finite.
    """
    optimiser = _Adam(list(parameters), schedule)
    batches = _batches(n_samples, schedule.batch_size, generator, optimiser.parameters[0].device)
    weights, pending = weights or {}, []
    console = Console(stderr=True)
    bar = Progress(console=console, transient=console.is_terminal, disable=not monitor.verbose)
    with bar, torch.enable_grad():
        task = bar.add_task(stage, total=schedule.steps)
        for step, rows in enumerate(islice(batches, schedule.steps), 1):
            terms = loss(rows)
            scaled = [term * weights[name] if name in weights else term for name, term in terms.items()]
            optimiser.step(sum(scaled[1:], scaled[0]))
            pending.append(torch.stack([term.detach() for term in terms.values()]))
            if step % REPORT_EVERY and step < schedule.steps:
                continue
            _record(monitor.history, stage, list(terms), torch.stack(pending).cpu().numpy(), step)
            pending.clear()
            bar.update(task, completed=step)
            if monitor.callback and monitor.callback(stage, step, schedule.steps, torch.no_grad()(embed)):
                break


class _Adam:
    """PyTorch's functional Adam: `torch.optim.Adam` imports the compiler, which outlasts a small fit."""

    def __init__(self, parameters: list[Tensor], schedule: Schedule) -> None:
        self.parameters, self.schedule = parameters, schedule
        self.state = [
            (
                torch.zeros_like(p),
                torch.zeros_like(p),
                torch.zeros((), device=p.device if schedule.fused else "cpu"),
            )
            for p in parameters
        ]

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        reached = [
            (parameter, gradient.contiguous(), *state)
            for parameter, gradient, state in zip(self.parameters, gradients, self.state, strict=True)
            if gradient is not None
        ]
        parameters, grads, means, squares, steps = map(list, zip(*reached, strict=True))
        with torch.no_grad():
            adam(
                parameters, grads, means, squares, [], steps,
                foreach=False, fused=self.schedule.fused, lr=self.schedule.lr,
                beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.0, amsgrad=False, maximize=False,
            )  # fmt: skip


def _batches(n_samples: int, size: int, generator: torch.Generator, device: torch.device) -> Iterator[Tensor]:
    """Shuffled epochs without end, cut evenly: no row is dropped and no batch is a small remainder."""
    while True:
        order = torch.randperm(n_samples, generator=generator, device=generator.device)
        yield from order.to(device, non_blocking=True).tensor_split(-(-n_samples // size))


def _record(
    history: dict[str, list[float]], stage: str, names: list[str], values: np.ndarray, step: int
) -> None:
    """Append the (steps, terms) values that end at `step`, or stop at the first that is not finite."""
    if len(bad := np.argwhere(~np.isfinite(values))):
        row, column = bad[0]
        raise TrainingError(
            f"The {names[column]} loss became {values[row, column]} at step {step - len(values) + row + 1} "
            f"of the {stage} stage. Look for extreme values in the views, or lower the loss weights."
        )
    for name, series in zip(names, values.T, strict=True):
        history.setdefault(f"{stage}/{name}", []).extend(series.tolist())
