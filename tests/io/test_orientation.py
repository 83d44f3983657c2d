"""Which axis holds the samples: ordinary tables stay as they are, and doubt ends in a refusal."""

import numpy as np
import pandas as pd
import pytest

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
]
LANDS = [
    "Norway",
    "Chad",
    "Peru",
    "Japan",
    "Mali",
    "Cuba",
    "Laos",
    "Chile",
    "India",
    "Spain",
    "Kenya",
    "Fiji",
    "Oman",
    "Nepal",
]
LINES = [
    "MCF7",
    "HeLa",
    "A549",
    "K562",
    "HCT116",
    "U2OS",
    "HT29",
    "PC3",
    "T47D",
    "SKBR3",
    "NCI-H460",
    "MDA-MB-231",
    "CACO2",
    "HL60",
]


def named(form, count=8, first=1):
    return [form.format(first + i) for i in range(count)]


@pytest.fixture
def save(tmp_path):
    def save(rows, columns, corner="", differ="", name="a"):
        """`differ` is the axis whose members lie on different levels, if any."""
        rng = np.random.default_rng(0)
        levels = {"rows": (len(rows), 1), "columns": (1, len(columns)), "": (1, 1)}[differ]
        values = rng.normal(size=(len(rows), len(columns))) + 3 * np.arange(np.prod(levels)).reshape(levels)
        pd.DataFrame(values, pd.Index(rows, name=corner), columns).to_csv(tmp_path / f"{name}.csv")
        return tmp_path / f"{name}.csv"

    return save


@pytest.mark.parametrize(
    ("rows", "columns", "corner", "differ"),
    [
        (LANDS, named("{}", first=1990), "country", "rows"),
        (LANDS, named("{}", 3, first=1990), "country", "rows"),
        (LANDS, named("gdp_{}", first=1990), "", "rows"),
        (LANDS, named("round{}"), "name", "rows"),
        (LANDS, named("V{}", first=10), "", "rows"),
        (LANDS, ["height", "prominence", "ascents"], "peak", "columns"),
        (LINES, GENES, "", "columns"),
        (LINES, GENES[:6], "", ""),
        (LINES, named("ENSG{:011}"), "", "rows"),
        (LINES, named("PC{}"), "", ""),
        (LINES, named("D{:04}"), "", "columns"),
        (named("unit_{}", 14), named("s{}"), "", "columns"),
        (named("K{:02}x", 14), named("GN{}A"), "sample", ""),
    ],
)
def test_an_ordinary_table_keeps_its_rows(save, rows, columns, corner, differ):
    views = read(save(rows, columns, corner, differ))
    assert (list(views.sample_ids), views.columns) == (rows, [columns])


@pytest.mark.parametrize(
    ("columns", "corner", "differ"),
    [
        (named("TCGA.A1.B{:03}"), "sample", ""),
        (named("GSM{:07}", 2), "ID", ""),
        (named("ctrl_{}", 2) + named("treated_{}", 2), "", ""),
        (named("liver_{}", 3) + named("kidney_{}", 3), "", "rows"),
        (named("S{}", 12), "", "rows"),
        (named("K{:02}x"), "sample", ""),
        (["liver", "kidney", "lung"], "Gene name", "rows"),
    ],
)
def test_genes_in_rows_are_no_samples(save, columns, corner, differ):
    assert list(read(save(GENES, columns, corner, differ)).sample_ids) == columns


@pytest.mark.parametrize(
    ("rows", "columns", "corner", "differ"),
    [
        (LANDS, named("K{:02}x"), "", ""),
        (named("GN{}A", 14), named("K{:02}x"), "Composite", ""),
        (GENES, named("V{}"), "", "rows"),
        (named("w{}", 14), named("sample_{}"), "id", ""),
        (GENES, named("K{:02}x"), "gene", "columns"),
        (named("TCGA-A1-B{:03}"), GENES, "gene", ""),
    ],
)
def test_what_the_structure_does_not_settle_is_refused(save, rows, columns, corner, differ):
    path = save(rows, columns, corner, differ)
    with pytest.raises(InputError, match=r"(?s)a\.csv does not show.*--transpose a.*--transpose none"):
        read(path)
    assert [len(read(path, transpose=turn)) for turn in (False, True)] == [len(rows), len(columns)]


def test_a_description_does_not_turn_a_questionnaire(write):
    header = ",".join(["id", "description", *named("q{}")])
    rows = "".join(f"{land},{'ab'[i % 2]}" + f",{i % 5}" * 8 + "\n" for i, land in enumerate(LANDS))
    with pytest.raises(InputError, match="does not show"):
        read(write("a.csv", f"{header}\n{rows}"))


def test_another_file_settles_a_doubt(save):
    codes = named("K{:02}x")
    unclear = save(LANDS, codes)
    assert list(read(unclear, save(codes, ["x", "y"], name="b")).sample_ids) == codes
    assert list(read(unclear, save(LANDS, ["x", "y"], name="b")).sample_ids) == LANDS


def test_shared_genes_are_no_sample_ids(save):
    cohorts = [save(GENES, named(f"TCGA-{site}-B{{:03}}"), "sample", name=site) for site in ("A1", "C2")]
    with pytest.raises(InputError, match=r"(?s)look like features.*--transpose"):
        read(*cohorts)


@pytest.mark.parametrize("differ", ["", "columns"])
def test_shared_features_of_other_samples_are_no_sample_ids(save, differ):
    with pytest.raises(InputError, match="no sample ID in common"):
        read(save(named("A{}", 14), GENES, "", differ), save(named("B{}", 14), GENES, "", differ, "b"))


@pytest.mark.parametrize("samples", [named("{}", 12), named("s{}", 12, 0), LANDS])
def test_shared_columns_of_different_features_are_samples(save, samples):
    views = read(save(GENES, samples), save(named("C{}.0", 5), samples, name="b"))
    assert (list(views.sample_ids), views.widths) == (samples, [14, 5])


def test_default_column_numbers_are_not_another_files_ids(save, write):
    bare = write("b.csv", pd.DataFrame(np.random.default_rng(0).random((30, 12))).to_csv(index=False))
    assert read(save(named("{}", 30), ["x", "y"], "id"), bare).widths == [2, 12]
