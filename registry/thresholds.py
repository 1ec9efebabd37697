"""Every tolerance, default and limit, each defined once."""

DEFAULT_LEVEL = 0.95
# Float sums fall just short of levels that the printed values reach.
LEVEL_TOLERANCE = 1e-9
# Members are stored in rank order up to this level, so lower levels need no sorting.
RANKED_LEVEL = 0.99

# Exclusive probabilities: refused above 1 + this, incomplete below 1 - this.
SUM_TOLERANCE = 0.01
SUM_FLAG_TOLERANCE = 0.001
# Six printed digits let a rebuilt probability pass 1 by about this much.
ROUNDING_TOLERANCE = 1e-6

# Sums differ in their last bits from engine to engine, which must not decide between equals.
COMPARED_DIGITS = 9

MIN_PURITY = 0.5
MIN_SIMILARITY = 0.1
STRONG_SIMILARITY = 0.3
# With less of its own mass than this on another's candidates, a signal was not analysed there.
MIN_SHARED_FRACTION = 0.5
# The prior probability that two signals of one locus have the same causal variant.
PRIOR_SAME = 0.45
DEFAULT_MIN_PIP = 0.01
# `calibrate` judges sets at these levels.
CALIBRATED_LEVELS = (0.5, 0.9, 0.95, 0.99)
# `replication` tests the variants above HIGH_PIP, which fail if they fall below LOW_PIP.
HIGH_PIP, LOW_PIP = 0.9, 0.1
# coloc's priors per variant: causal for one signal only, and for both.
COLOC_P_ONE = 1e-4
COLOC_P_BOTH = 5e-6

MAX_LINE_BYTES = 2**20
MAX_DECOMPRESSED_BYTES = 64 * 2**30
MAX_VARIANTS_PER_LOCUS = 2_000_000
MAX_SIGNALS_PER_LOCUS = 1000
MAX_RESULTS_PER_IMPORT = 2**24 - 1
