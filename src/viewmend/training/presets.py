"""The papers' methods at two sizes. A preset is data: both run the same code."""

from dataclasses import dataclass, replace

from viewmend.data.stored import stored


@stored("stage", 1, "epochs lr batch_size min_steps max_steps")
@dataclass(frozen=True)
class Stage:
    """A stage's length in epochs, held between two numbers of steps. A `batch_size` of None is all rows."""

    epochs: int
    lr: float
    batch_size: int | None = 256
    min_steps: int = 0
    max_steps: int | None = None


@stored(
    "preset",
    1,
    "widths decoder_widths pretrain warm train tune "
    "min_max screen gain input_noise align temperature bf16 fused dropout head_widths",
)
@dataclass(frozen=True)
class Preset:
    """Everything about a method that its equations leave open.

    Attributes:
        widths: The encoder's layers; the last is also the projector's width.
        decoder_widths: The decoder's hidden layers.
        pretrain: Autoencoding.
        warm: Teaching the head the warm start's clusters.
        train: The paper's objective.
        tune: DealMVC's last stage, on the warm start's clusters as refined by the trained codes.
        min_max: Scale every column to a range of 1, and centre it, in place of the shared front end.
        screen: Where AIRMVC finds rows that belong to no cluster, fit the front end and pre-train
            again without them.
        gain: A factor on the inputs.
        input_noise: The deviation of Gaussian noise added to the inputs in training.
        align: Pre-train with cross-view contrast too, and find the warm start on the inputs and the
            aligned features together. AIRMVC then identifies rows by the inputs. Otherwise both use
            the autoencoders' codes.
        temperature: Divides the cosines in DealMVC's calibration.
        bf16: Run the networks in bfloat16 in training, where the hardware has it.
        fused: Use fused Adam.
        dropout: The share of the inputs that is set to zero in training.
        head_widths: The hidden layers of the projector and of the head; without any, both are linear.
    """

    widths: tuple[int, ...]
    decoder_widths: tuple[int, ...]
    pretrain: Stage
    warm: Stage
    train: Stage
    tune: Stage = Stage(0, 0.0)
    min_max: bool = False
    screen: bool = False
    gain: float = 1.0
    input_noise: float = 0.0
    align: bool = False
    temperature: float = 1.0
    bf16: bool = False
    fused: bool = True
    dropout: float = 0.0
    head_widths: tuple[int, ...] = ()


_FAST = Preset(
    widths=(256, 32),
    decoder_widths=(),
    pretrain=Stage(20, 5e-3, 128, max_steps=800),
    warm=Stage(10, 5e-3, 128, min_steps=30, max_steps=100),
    train=Stage(20, 1e-3, 128, max_steps=200),
    gain=8.0,
    input_noise=0.8,
    align=True,
    temperature=0.3,
)
_PAPER = Preset(
    widths=(500, 500, 2000, 512),
    decoder_widths=(2000, 500, 500),
    pretrain=Stage(100, 1e-4),
    warm=Stage(20, 3e-4, min_steps=200),
    train=Stage(300, 1e-4),
    min_max=True,
    bf16=True,
)

AIRMVC_PRESETS = {
    "fast": replace(_FAST, screen=True),
    "paper": replace(_PAPER, screen=True, head_widths=(512,)),
}
DEALMVC_PRESETS = {
    "fast": _FAST,
    "paper": replace(
        _PAPER,
        pretrain=Stage(300, 3e-4),
        warm=Stage(0, 0.0),
        train=Stage(100, 3e-4),
        tune=Stage(50, 3e-4, batch_size=None),
        dropout=0.5,
    ),
}
