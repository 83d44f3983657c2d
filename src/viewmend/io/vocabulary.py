"""The names and cell values that hint at a role. Match each pattern against a whole name or cell."""

import re


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_SAMPLE = r"(sample|subject|patient|participant|cell|barcode)s?"
_FEATURE = r"(gene|feature|probe|peak|transcript|protein|mirna|metabolite|otu|hugo|ensembl)s?"
_SUFFIX = r"([\W_]?(ids?|names?|barcode|symbol|no|number))?"

SAMPLE_NAME = _words(_SAMPLE + _SUFFIX)
FEATURE_NAME = _words(rf"{_FEATURE}{_SUFFIX}|id_ref|symbol")
ROW_INDEX_NAME = _words(r"|unnamed: ?\d+(\.\d+)?|row[._]?names?|__\w*index\w*__")
TIME_NAME = _words(r"time[\W_]?stamp([\W_].*)?|date[\W_]?time")
ID_NAME = _words(
    rf"(u?u|gu)?ids?|.*[ _.]ids?|(?-i:.*[a-z]I[Dd])|identifier|{SAMPLE_NAME.pattern}|{TIME_NAME.pattern}"
)
WEAK_ID_NAME = _words(rf"index|idx|row|key|names?|time|date|n[or]\.?|number|#|{FEATURE_NAME.pattern}")
"""Names that mean IDs only for a first column, and only if its values look the part."""
NUMBERED_NAME = _words(r"([a-fvxyz]|pc|dim|col(umn)?|var|feat(ure)?|emb\w*?|umap|tsne)?[\W_]?\d+|[a-z]")
"""Column names such as x1 and PC2, which unrelated tables have in common."""

LABEL_COLUMN = _words(r"labels?|class|target|ground[\W_]?truth")
LABEL_VARIABLE = _words(
    r"(.*_)?([yl]|gt|gnd|lab|truth)(\d*|_.*|_?(tr|te|train|test))|.*(label|class|truth|target).*"
)
VIEWS_VARIABLE = _words(r"xs?|data|fea(tures?)?|views?")
SPLIT_NAME = _words(r".*(train|test|_tr|_te)")
TOTAL_NAME = _words(r"(grand )?(totals?|sum|summe|gesamt):?")

MISSING = frozenset(
    ["", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "-nan", "NAN", "NULL", "null", "None"]
)
NUMBER = _words(r"[-+−(]?(\d[\d.,'\u2019\s]*|[.,]\d+)(e[-+−]?\d+)?[-)%]?|[-+]?inf(inity)?|true|false")
"""What a person would call a number, whether or not it can be parsed."""

FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=@]|\s*[-+](?!(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$)).*", re.DOTALL)
"""Text that a spreadsheet would run. The writer puts an apostrophe before it; the reader takes it off."""
