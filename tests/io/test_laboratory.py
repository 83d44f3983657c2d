"""Tables as laboratory tools lay them out. Each holds the same made-up values, and must give them back."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from viewmend import InputError, read

pytestmark = pytest.mark.filterwarnings("error")

GENES = [
    "TP53",
    "A1BG",
    "CD3E",
    "MYC",
    "SLC25A4",
    "ZNF711",
    "KRT8",
    "ERBB2",
    "FOXA1",
    "GATA3",
    "IL6",
    "COL1A1",
    "RPL13A",
    "TMEM176B",
    "PTEN",
    "MKI67",
]
CODES = [f"K{i:02}x" for i in range(1, 9)]
REPLICATES = [f"{tissue}_{i}" for tissue in ("liver", "brain") for i in range(1, 5)]
BARCODES = [f"TCGA-A{i}-B0{i}K-01" for i in range(8)]
N, D = len(CODES), len(GENES)
RNG = np.random.default_rng(0)
FLAT = RNG.integers(10, 900, (N, D))
"""Counts in which no feature differs from another, so that only the layout can tell."""
LEVELS = RNG.poisson(RNG.lognormal(5, 1.5, D), (N, D))
"""Counts in which features differ in level, as real ones do."""


def in_columns(values, before, samples=CODES, after=None, top="", bottom="", sep="\t"):
    """A row a feature: the columns `before`, a column a sample, and the columns `after`."""
    table = pd.concat(
        [
            pd.DataFrame(before, range(D)),
            pd.DataFrame(values.T, columns=samples),
            pd.DataFrame(after, range(D)),
        ],
        axis=1,
    )
    return top + table.to_csv(sep=sep, index=False) + bottom


def below_header(text, *rows, header=0):
    lines = text.splitlines(keepends=True)
    return "".join(
        [
            *lines[: header + 1],
            *(",".join(map(str, row)).replace(",", "\t") + "\n" for row in rows),
            *lines[header + 1 :],
        ]
    )


def measures(values, form, *others):
    """The columns of other measures for the same samples."""
    return {
        form.format(measure=m, sample=s): values[i] + k
        for k, m in enumerate(others, 1)
        for i, s in enumerate(CODES)
    }


def serial(form):
    return [form.format(j + 1) for j in range(D)]


def lines(values, sample, feature, value, **others):
    """A line for each value. Each of `others` makes a column from the sample's and the feature's number."""
    rows = [
        {sample: s, **{name: make(i, j) for name, make in others.items()}, feature: g, value: values[i, j]}
        for j, g in enumerate(GENES)
        for i, s in enumerate(CODES)
    ]
    return pd.DataFrame(rows).to_csv(index=False)


LENGTHS, WORDS = np.arange(D) * 700 + 1500, [f"made-up protein {g}, isoform 1" for g in GENES]
BAMS = [f"out/{name}.bam" for name in ("liver", "brain", "lung", "skin", "gut", "bone", "eye", "fat")]
LAYOUTS = {
    "merged gene counts": (
        lambda x: in_columns(x, {"gene_id": serial("ENSG{:011}"), "gene_name": GENES}),
        CODES,
    ),
    "transcripts without a corner": (
        lambda x: in_columns(x, {"": serial("ENST{:011}.2")}, REPLICATES, sep=","),
        REPLICATES,
    ),
    "counts with summary rows": (
        lambda x: in_columns(
            x, {"gene": GENES}, bottom="__no_feature" + "\t9" * N + "\n__ambiguous" + "\t1" * N
        ),
        CODES,
    ),
    "positions and lengths": (
        lambda x: in_columns(
            x,
            {
                "Geneid": GENES,
                "Chr": 1,
                "Start": LENGTHS,
                "End": 2 * LENGTHS,
                "Strand": "+",
                "Length": LENGTHS,
            },
            BAMS,
            top='# Program:counter v2; Command:"counter" "-a" "a.gtf"\n',
        ),
        BAMS,
    ),
    "an unknown fact beside the samples": (
        lambda x: in_columns(x, {"gene": GENES, "Mappability": np.linspace(0, 1, D)}, after={"Exons": 3}),
        CODES,
    ),
    "two kinds of gene ID": (
        lambda x: in_columns(
            x, {"Hugo_Symbol": [*GENES[:-2], "", "TP53"], "Entrez_Gene_Id": LENGTHS}, BARCODES
        ),
        BARCODES,
    ),
    "copy numbers": (
        lambda x: in_columns(x, {"Gene Symbol": GENES, "Locus ID": LENGTHS, "Cytoband": "1p36.33"}, BARCODES),
        BARCODES,
    ),
    "antibodies": (
        lambda x: in_columns(x, {"Composite.Element.REF": [f"{g}|{g.title()}" for g in GENES]}),
        CODES,
    ),
    "genes under the word sample": (lambda x: in_columns(x, {"sample": GENES}), CODES),
    "barcodes under the word sample": (
        lambda x: in_columns(x, {"sample": serial("G{:02}")}, BARCODES),
        BARCODES,
    ),
    "an unknown corner": (lambda x: in_columns(x, {"attrib_name": GENES}), CODES),
    "clades": (
        lambda x: in_columns(
            x, {"clade_name": serial("k__Bacteria|p__P{}"), "NCBI_tax_id": serial("2|{}")}, top="#mpa_v30\n"
        ),
        CODES,
    ),
    "pathways": (lambda x: in_columns(x, {"# Pathway": serial("PWY-{}: made-up route of a sugar")}), CODES),
    "taxonomy after the samples": (
        lambda x: in_columns(
            x, {"#OTU ID": range(1000, 1000 + D)}, after={"Kingdom": "Bacteria", "Confidence": 0.97}
        ),
        CODES,
    ),
    "numbered samples": (lambda x: in_columns(x, {"Feature ID": GENES}, list("35792468")), list("35792468")),
    "statistics after the samples": (
        lambda x: in_columns(
            x, {"gene": GENES}, CODES, {"baseMean": x.mean(0), "log2FoldChange": 1.5, "padj": 0.01}
        ),
        CODES,
    ),
    "peak areas": (
        lambda x: in_columns(
            x,
            {"row ID": range(1, D + 1), "row m/z": LENGTHS / 7, "row retention time": LENGTHS / 900},
            [f"{s}.mzML Peak area" for s in CODES],
            {"": None},
            sep=",",
        ),
        [f"{s}.mzML Peak area" for s in CODES],
    ),
    "measures as prefixes": (
        lambda x: in_columns(
            x,
            {"Protein IDs": serial("P{:05};Q1"), "Fasta headers": [";".join(WORDS) * 3] * D, "Intensity": 5}
            | measures(x, "{measure} {sample}", "Peptides", "Sequence coverage", "Intensity", "iBAQ"),
            [f"LFQ intensity {s}" for s in CODES],
            measures(x, "{measure} {sample}", "MS/MS count") | {"Reverse": None, "id": range(D)},
        ),
        CODES,
    ),
    "measures as suffixes": (
        lambda x: in_columns(
            x,
            {"Protein": serial("sp|P{:05}"), "Protein Length": LENGTHS, "Description": WORDS}
            | measures(x, "{sample} {measure}", "Spectral Count", "Unique Intensity", "Intensity"),
            [f"{s} MaxLFQ Intensity" for s in CODES],
        ),
        CODES,
    ),
    "measures after dots": (
        lambda x: in_columns(
            x,
            {"PG.ProteinGroups": serial("P{:05}"), "PG.Qvalue": 0.001}
            | measures(x, "{sample}.raw.PG.{measure}", "NrOfPrecursorsIdentified"),
            [f"{s}.raw.PG.Quantity" for s in CODES],
        ),
        CODES,
    ),
    "counts beside TPM": (
        lambda x: in_columns(
            x,
            {"gene_id": GENES} | measures(x, "{sample}_{measure}", "count", "FPKM"),
            [f"{s}_TPM" for s in CODES],
        ),
        CODES,
    ),
    "signals beside p-values": (
        lambda x: in_columns(
            x,
            {"ID_REF": serial("ILMN_{}")},
            [f"{s}.AVG_Signal" for s in CODES],
            measures(x, "{sample}.{measure}", "Detection Pval"),
        ),
        CODES,
    ),
    "regions without names": (
        lambda x: in_columns(x, {"chrom": "chr1", "start": LENGTHS, "end": LENGTHS + 9}),
        CODES,
    ),
    "fractions beside reads": (
        lambda x: in_columns(
            x, {"name": GENES} | measures(x, "{sample}_{measure}", "num"), [f"{s}_frac" for s in CODES]
        ),
        CODES,
    ),
    "a row of groups": (
        lambda x: below_header(in_columns(x, {"Sample": WORDS}), ["Label", *"aaaabbbb"]),
        CODES,
    ),
    "rows that describe the samples": (
        lambda x: below_header(
            in_columns(x, {"gene": GENES}), ["sex", *"fmfmfmfm"], ["age", *range(N)], ["site", *"uuuuvvvv"]
        ),
        CODES,
    ),
    "annotations declared on top": (
        lambda x: below_header(
            in_columns(x, {"id": LENGTHS, "symbol": GENES, "is_lm": 1}, top=f"#1.3\n{D}\t{N}\t2\t2\n"),
            ["cell", "na", "na", *"uuuuvvvv"],
            ["dose", "na", "na", *range(N)],
            header=2,
        ),
        CODES,
    ),
    "a long preamble and an end mark": (
        lambda x: in_columns(
            x,
            {"ID_REF": serial("{}_at")},
            top=("!Sample_protocol" + "\tmade up, with commas, at length" * N + "\n") * 300
            + "!table_begin\n",
            bottom="!table_end\n",
        ),
        CODES,
    ),
    "a line a value": (
        lambda x: lines(x, "sample", "feature", "value", group=lambda i, j: f"g{i % 2}"),
        CODES,
    ),
    "a melted table": (lambda x: lines(x, "plot", "variable", "value"), CODES),
    "a line an assay": (
        lambda x: lines(
            x,
            "SampleID",
            "Assay",
            "NPX",
            Index=lambda i, j: i,
            OlinkID=lambda i, j: f"OID{j}",
            MissingFreq=lambda i, j: j / 100,
            PlateID=lambda i, j: f"p{i % 2}",
            LOD=lambda i, j: j + i % 2 / 2,
            Count=lambda i, j: i * j,
        ),
        CODES,
    ),
    "a line a run and protein": (
        lambda x: lines(
            x,
            "R.FileName",
            "PG.ProteinGroups",
            "PG.Quantity",
            **{"R.Condition": lambda i, j: "ab"[i % 2], "PG.Qvalue": lambda i, j: (i + j) / 1e4},
        ),
        CODES,
    ),
}


@pytest.mark.parametrize("values", [FLAT, LEVELS], ids=["flat", "levels"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_samples_and_only_them(write, name, values):
    make, samples = LAYOUTS[name]
    views = read(write("a.txt", make(values)))
    assert list(views.sample_ids) == samples
    assert_array_equal(views["a"], values)


def test_one_note_names_all_the_columns_that_describe_features(write):
    notes = read(write("a.txt", LAYOUTS["positions and lengths"][0](FLAT))).notes
    assert sum("'Chr', 'Start', 'End', 'Strand', 'Length'" in note for note in notes) == 1


def test_a_row_of_groups_gives_the_labels(write):
    assert list(read(write("a.txt", LAYOUTS["a row of groups"][0](FLAT))).labels) == list("aaaabbbb")
    path = write("a.txt", LAYOUTS["rows that describe the samples"][0](FLAT))
    assert list(read(path, labels="site").labels) == list("uuuuvvvv")


def test_another_measure_is_taken_if_the_best_is_dropped(write):
    views = read(write("a.txt", LAYOUTS["measures as prefixes"][0](FLAT)), drop="LFQ*")
    assert_array_equal(views["a"], FLAT + 3)


@pytest.mark.parametrize(
    "samples",
    [
        ["Pool", *CODES[1:]],
        [f"{kind}_P{i}" for kind in ("tumor", "normal") for i in range(4)],
        [f"{line}_{part}_{i}" for line in ("wt", "ko") for part in ("total", "bound") for i in (1, 2)],
        [f"Intensity {i}" for i in range(1, 9)],
    ],
)
def test_an_oddly_named_sample_or_a_pair_is_no_fact_or_measure(write, samples):
    assert list(read(write("a.txt", in_columns(LEVELS, {"gene": GENES}, samples))).sample_ids) == samples


def test_a_stray_word_among_samples_in_columns_is_placed(write):
    values = FLAT.astype(object)
    values[2, 3], values[4, 0] = "failed", "Filtered"
    path = write("a.txt", in_columns(values, {"gene": GENES}))
    with pytest.raises(InputError, match=r"data row 4 \(MYC\), column 'K03x' holds 'failed'"):
        read(path)
    assert np.argwhere(np.isnan(read(path, missing_values="failed")["a"])).tolist() == [[2, 3], [4, 0]]


def test_rows_of_words_among_the_numbers_are_categories(write):
    rows = [["age", *range(N)], ["bmi", *range(N)], ["size", *range(N)], ["sex", *"fmfmfmfm"]]
    views = read(write("a.txt", below_header("\t".join(["attribute", *BARCODES]) + "\n", *rows)))
    assert (views.columns, views.codings[0][3].levels) == ([["age", "bmi", "size", "sex"]], ["f", "m"])


def test_genotypes_in_words(write):
    views = read(
        write("a.txt", in_columns(np.array(["AA", "AB", "BB"])[FLAT % 3], {"snp": serial("rs{:07}")}))
    )
    assert (list(views.sample_ids), len(views.codings[0])) == (CODES, D)


@pytest.mark.parametrize(
    "text",
    [
        pd.DataFrame(
            {
                "Name": GENES,
                "Length": LENGTHS,
                "EffectiveLength": LENGTHS - 9,
                "TPM": FLAT[0],
                "NumReads": FLAT[1],
            }
        ),
        pd.DataFrame(
            {
                "target_id": GENES,
                "length": LENGTHS,
                "eff_length": LENGTHS - 9,
                "est_counts": FLAT[1],
                "tpm": FLAT[0],
            }
        ),
    ],
)
def test_the_file_of_one_sample_is_not_read_as_a_table_of_samples(write, text):
    with pytest.raises(InputError, match="no column for each sample"):
        read(write("quant.sf", text.to_csv(sep="\t", index=False)))


def test_a_long_table_has_a_view_for_each_that_it_names_and_gaps_for_absent_lines(write):
    text = "sample,feature,view,value\na,x,rna,1\nb,x,rna,2\na,y,rna,3\na,x,lipid,4\nc,x,lipid,5\nc,x,rna,6\n"
    views = read(write("a.csv", text))
    assert (views.names, list(views.sample_ids)) == (["rna", "lipid"], ["a", "b", "c"])
    assert_array_equal(np.hstack(views.matrices), [[1, 3, 4], [2, np.nan, np.nan], [6, np.nan, 5]])


@pytest.mark.parametrize(
    "text",
    [
        "id,site,x\na,u,1\nb,v,2\nc,u,3\nd,v,4\na,v,5\n",
        "id,visit,x,y\na,early,1,5\na,late,2,7\nb,early,3,8\nb,late,4,9\n",
    ],
)
def test_repeated_ids_alone_make_no_long_table(write, text):
    with pytest.raises(InputError, match="duplicate sample ID 'a'"):
        read(write("a.csv", text))
