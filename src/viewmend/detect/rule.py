"""The one rule that turns a group's statistics into its share of sound rows."""

from typing import NamedTuple

import numpy as np

from viewmend.detect import settings
from viewmend.detect.statistics import Comparison


class Group(NamedTuple):
    """Rows of one view that look alike, and the rest to compare them with, as positions among the samples.

    Attributes:
        independent: Its columns do not go together. So for a repeated reading, which does not vary.
        extreme: It is wider than the rest, or is a repeated reading and so has no width at all.
        exceptional: The rest show that this is not usual here: their columns go together clearly more, or,
            beside a reading, they do not repeat.
        frozen: It is a repeated reading.
    """

    rows: np.ndarray
    rest: np.ndarray
    independent: bool
    extreme: bool
    exceptional: bool
    frozen: bool = False

    @property
    def minority(self) -> bool:
        return len(self.rows) < len(self.rest)

    @property
    def noise_like(self) -> bool:
        return self.independent and self.extreme

    @property
    def marked(self) -> bool:
        """Whether it bears any mark of noise."""
        return self.extreme or (self.independent and self.exceptional)


def sound_share(group: Group, agreement: Comparison) -> float:
    """The share of sound rows in a group that other views cannot pick out: 1, unless the data demands less.

    1. A group with every mark of noise is garbage, unless it agrees with the other views better than the
       rest. A reading is spared by any agreement, and most of a view by any that is not surely less.
    2. A group that agrees clearly less than the rest is sound only in that ratio. To condemn most of a view
       so, the group must also be marked, have independent columns, and not agree at all.
    3. A marked minority that surely agrees less is doubted, but not condemned.
    """
    margin = settings.DEVIATIONS * agreement.error
    tolerated = max(agreement.rest + 2 * agreement.rest_error, 2 * agreement.error)
    if group.frozen or not (group.minority or agreement.under(1)):
        tolerated = margin
    if group.noise_like and group.exceptional and agreement.own <= tolerated:
        return settings.LEAST_SOUND
    overwhelming = group.marked and group.independent and agreement.own < margin
    if agreement.under(settings.LESS) and (group.minority or overwhelming):
        return max(agreement.own / agreement.rest, settings.LEAST_SOUND)
    halved = agreement.own < settings.LESS * agreement.rest
    if group.marked and group.minority and agreement.under(1) and (halved or group.extreme):
        return settings.DOUBTED if halved else (1 + settings.DOUBTED) / 2
    return 1.0
