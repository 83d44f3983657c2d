"""Every setting of the search for garbage and stuck rows."""

DEVIATIONS = 3.0  # how far from its null a statistic must lie: an error rate of about 1 in 700
LESS = 0.5  # "clearly less" is under this share of what the other rows have
WIDER = 1.5  # "clearly wider" is over this multiple of their variance
MOST = 0.7  # "most columns": noise widens all but the few that were as wide already
INDEPENDENT = 0.3  # columns count as independent under this dependence, and as structured over it
FORETOLD = 0.03  # a smaller shift in the other views, as a share of their variance, tells no group apart
FEWEST_COLUMNS = 5  # with fewer, any corner of a cloud looks like a group of its own
FEWEST_ROWS = 5  # fewer make no group, and are judged one by one, as strays
REFERENCE = 0.05  # rows that are fewer than this share of a group set no standard for it
UNIQUE = 0.9  # a view's rows do not repeat if this share of them occur once
STRAY = 1e-5  # the density of rows that fit no group, which puts the border at over 4 deviations
STRAY_SOUND = 0.25  # such a row's chance to be sound: low, but the other views can still clear it
DOUBTED = 0.55  # the least share of a group that is doubted: it ranks low, but is not flagged on its look
LEAST_SOUND = 0.01  # no group is condemned beyond doubt

CLIP = 3.0  # deviations at which a cell is clipped, so that one wild cell condemns no row
FACTORS = 16  # of the model that misfit is measured against
NOISE_FLOOR = 0.05  # the least share of a column's variance that the factors leave unexplained
GROUPS = 6  # Gaussians that propose groups, beside the null's

# These only bound the time.
ROUNDS = 2
MODEL_ROWS, MODEL_COLUMNS = 1500, 4096
NULL_ROWS = 512
TEST_ROWS, TEST_COLUMNS = 96, 1024
READINGS = 16
