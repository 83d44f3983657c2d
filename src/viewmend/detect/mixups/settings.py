"""Every setting of the search for mix-ups."""

# What is learned
FOLDS = 5  # a sample is scored by a model fitted on the other four fifths
LEARNED_SAMPLES = 4096  # more changes the correlations little, and costs in proportion
FEWEST_PAIRS = 20  # of samples with both rows; fewer leave a fold too little to learn from
CENTRES = 64  # kernel features a view, each the nearness to a small cluster of rows
KERNEL_DECAY = 2.0  # a kernel feature falls to exp(-2) at the mean squared distance from the centres
RIDGE = 3.0  # on features of total variance 1, over the number of samples
VARIATES = 32  # canonical variates a pair of views
HIGHEST_CORRELATION = 0.95  # so that one column copied between two views cannot outvote all the others
PARTNERS = 3  # views that each view is compared with, so that the cost grows linearly with the views
SHARED_COLUMNS = (8, 2048)  # the fewest worth comparing directly, and the most that are

# How it is judged
SHUFFLED = 4096  # pairs of rows put together at random: the null
TIE_Z = 4.0  # standard errors by which a sample's rows must outscore shuffled ones, or the views are not tied
TAIL = 0.1  # the worst-fitting share of the sound samples, to which the tail's shape is fitted
TAIL_SAMPLES = 50  # or this many if that is more, up to half of all: fewer do not show a shape
LEAST_SHARE = 0.002  # of misplaced rows in any view, so that a model of clean data still sees a new mix-up
LARGE_SHARE = 0.1  # the prior on the share falls by a factor of e for each such step
LOOSE = 0.5  # two views are too loosely tied if fewer than this share of their mix-ups could be seen
FIRM = 0.85  # the share of mix-ups is claimed not at all under a loose tie, and in full from this power on
NATURAL = 0.001  # of sound samples, whose rows fit no better than strangers' all the same
CONDEMNED = 0.05  # a row with a lower look is garbage, which no agreement clears and which is no witness
CLEAR = 0.9  # the probability at which a view is blamed for a conflict, or an owner named

# The search for owners
GATHERED = 10_000  # the most doubted samples, which are matched with each other
CANDIDATES = 8  # owners weighed for each row, beside its two neighbours
SEARCHED_RATIO = 5.0  # a row is searched for unless its own sample makes it this much likelier sound
NEIGHBOURS = 0.02  # the prior share of swaps and duplicates that are between adjacent lines of a file

# Whole files
ORDER_SAMPLES = 1500  # evenly spaced, which are also compared with their neighbours' rows
STEP_Z = 5.0  # standard errors by which neighbours' rows must fit better, from some line on
STANDS_OUT = 3.0  # times the usual gap between candidates, by which a row's best match must lead
