"""The names and cell values that hint at a role. Match each pattern against a whole name or cell."""

import re


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def _holding(pattern: str) -> re.Pattern[str]:
    """Names that hold one of these as a word: between marks, or begun by a capital as in ProteinGroups."""
    edge = r"(?:(?<![a-z])|(?![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))"
    return _words(rf".*?{edge}(?:{pattern})s?{edge}.*")


_SAMPLE = r"(sample|subject|patient|participant|cell|barcode)s?"
_FEATURE = (
    "gene|feature|probe|probeset|peak|transcript|isoform|protein|peptide|precursor|mirna|metabolite|compound"
    "|lipid|analyte|assay|otu|asv|taxon|taxa|taxonomy|clade|pathway|hugo|ensembl|entrez|uniprot|cpg|snp"
)
_SUFFIX = r"([\W_]?(ids?|names?|barcode|symbol|no|number))?"

SAMPLE_NAME = _words(_SAMPLE + _SUFFIX)
FEATURE_NAME = _words(rf"({_FEATURE})s?{_SUFFIX}|id_ref|symbol")
ABOUT_FEATURES = _holding(rf"({_FEATURE})(id|name|symbol)?|id_ref|target_id|(element|hybridization).ref")
ONLY_OF_FEATURES = _holding(r"chr|chrom|chromosome|strand|m.?z|accession|description|biochemical")
"""Columns that tell a table of features, as those about features do."""
ABOUT_SAMPLES = _holding(r"(sample|subject|patient|participant|donor|barcode)(id|name)?|run|file.?name")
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

SUMMARY_ROW = _words(rf"__[a-z_]+|N_(unmapped|multimapping|noFeature|ambiguous)|{TOTAL_NAME.pattern}")
"""Rows among the features that only count what was not assigned to any, or add the others up."""

SAMPLE_ACCESSION = _words(
    r"X?(tcga|gtex|target|ach|c3[ln])[-._][\w.-]*\d[\w.-]*|(gsm|[sed]r[rsx]|sam[ned]a?)\d{5,}.*"
    r"|(.*[\W_])?(?-i:[ACGT]{14,18})([\W_]\w*)?"
    r"|.*\.(bam|sam|cram|cel|idat|f(ast)?q|fcs|raw|d|wiff|mzx?ml|htrms)\b.*"
)
"""What archives and instruments call a sample: an accession, a cell barcode or a file of raw data."""
SAMPLE_WORD = _words(
    r"(.*[\W_])?(sample|patient|subject|donor|ctrl|control|wt|ko|treat(ed|ment)?|tumou?r|normal|case|rep)"
    r"[\W_]?[a-z]?\d+([\W_].*)?"
)
SHORT_SAMPLE_WORD = _words(r"s[\W_]?\d+")
FEATURE_ACCESSION = _words(
    rf"({_FEATURE}|feat|denovo)[\W_]?\d+.*|ens[a-z]*[gtp]\d{{6,}}.*|(fbgn|wbgene|ilmn_|hmdb|uniref\d+_)\w+"
    r"|(cg|rs)\d{5,}|[nx][mrp]_\d+.*|.*_at|([a-z]{3}[-.])?(mir|let)[-.].*|chr\w{1,2}[:_.-]\d+.*|[kdpcofgs]__.*"
)
FEATURE_FACT = _holding(
    rf"{_FEATURE}|chr|chrom|chromosome|start|end|stop|strand|pos|position|length|width|gc|locus|cytoband|id"
    "|index|description|biotype|lineage|mass|weight|mw|m.?z|rt|retention|charge|score|coverage|confidence"
    r"|[pq].?val(ue)?|padj|fdr|pep|(base)?mean|average|median|sum|total|log2?.?(fc|fold.?change)|psm|aa|pi"
)
"""Columns that describe the features of a table whose samples are in columns."""
MEASURES = [
    _holding(r"(max)?lfq|norm(ali[sz]ed)?|tpm|npx|value|frac(tion)?"),
    _holding(r"[fr]pkm|cpm|rpm|beta|scaled"),
    _holding(r"intensity|quantity|abundance|area|signal|expression|concentration|relab"),
    _holding(r"count|num|read|ibaq|height"),
]
"""What may be measured for each sample and feature, the normalised kinds first."""
STATISTIC = _holding(r"[pq].?val(ue)?|factor|noise|std(err|ev)?|cv|lod")
"""What is said about a measurement, and is none itself."""
UNMEASURED = "Filtered"
"""How proteomics tools spell a gap."""
ONE_SAMPLE_MEASURE = _words(r"tpm|[fr]pkm|.*numreads|(est|expected)_counts?|relative_abundance")
"""Columns of a file that holds one sample."""
LONG_FEATURE_NAME = _words(rf"variable|indicator|parameter|marker|test|key|{ABOUT_FEATURES.pattern}")
VIEW_NAME = _words(r"views?|modality|omics?|layer|data[\W_]?type")
GROUP_NAME = _words(rf"{LABEL_COLUMN.pattern}|group|condition")

_MONEY = r"[A-Z]{0,3}[$¢-¥₠-₿]"
NUMBER = _words(
    rf"[-+−(]?({_MONEY} ?-?)?(\d[\d.,'\u2019\s]*|[.,]\d+)(e[-+−]?\d+)?(\s?{_MONEY}|[-)%])?"
    r"|[-+]?inf(inity)?|true|false"
)
"""What a person would call a number, whether or not it can be parsed."""

FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=@]|\s*[-+](?!(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$)).*", re.DOTALL)
"""Text that a spreadsheet would run. The writer puts an apostrophe before it; the reader takes it off."""
