import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viewmend import InputError
from viewmend.data.ids import match_ids, shared_ids


def match(*lists):
    return match_ids({f"file{i}": pd.Index(ids) for i, ids in enumerate(lists)})


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(st.integers(1, 15), unique=True), min_size=1, max_size=4))
def test_each_row_goes_to_the_sample_with_its_id(numbers):
    lists = [[f"s{number}" for number in [*own, 0]] for own in numbers]
    samples, positions, notes = match(*lists)
    assert samples.tolist() == list(dict.fromkeys(name for ids in lists for name in ids))
    for ids, rows in zip(lists, positions, strict=True):
        assert rows.tolist() == [ids.index(name) if name in ids else -1 for name in samples]
    assert not notes


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "lists",
    [
        (["AAC-1", "AAG-1", "ACT-1"], ["ACT", "AAG", "AAC"]),
        (["1-a", "b-2", "c"], ["c", "b.2", "X1.a"]),
        (["TCGA-A1-0A", "TCGA-A1-11", "TCGA-B2-1C"], ["TCGA.B2.1C.01A", "TCGA.A1.11.01B", "TCGA.A1.0A.06A"]),
        (["T-1-01", "T-2-01", "T-3-01"], ["T-3-01A-11R", "T-2-01B-12R", "T-1-01A-11R"]),
        (["p1", "p2", "p3"], ["P3", "P2", "P1"]),
        (["K1x", "K2x", "K3x"], [f"[{i}] bam/K{4 - i}x_sorted.bam" for i in (1, 2, 3)]),
        (["K1", "K2", "K3"], [f"LFQ intensity K{i}" for i in (3, 2, 1)]),
        ([f"bam/K{i}.bam" for i in (1, 2, 3)], [rf"D:\runs\K{i}.d" for i in (3, 2, 1)]),
        (["001", "002", "010"], ["10", "2", "1"]),
        ([1, 2, 3], ["3", "2", "1"]),
    ],
)
def test_ids_that_differ_in_one_way_are_matched_with_a_note(lists, step):
    first, second = lists[::step]
    samples, positions, notes = match(first, second)
    assert (samples.tolist(), positions[1].tolist()) == (first, [2, 1, 0])
    assert "spelled otherwise" in notes[0]
    assert shared_ids(first, second) == 3


@pytest.mark.parametrize(
    "lists",
    [
        (["s1", "s2"], ["s10", "s20"]),
        (["AAC-1", "AAG-1"], ["AAC-2", "AAG-2"]),
        (["T-1", "T-2"], ["T-1-01", "T-1-11", "T-2-01"]),
        (["1", "2"], ["1-a", "2-b"]),
        (["case_a", "case_b"], ["control_a", "control_b"]),
        (["1", "2"], ["mouse_1", "mouse_2"]),
        (["Ann", "Jo"], ["Anna", "Joe"]),
    ],
)
def test_other_samples_and_many_to_one_are_refused(lists):
    with pytest.raises(InputError, match=r"file0 .* file1 .* no sample ID in common"):
        match(*lists)


def test_tables_that_share_ids_keep_their_near_twins_apart():
    assert len(match(["a", "b", "CD4+"], ["a", "b-1", "CD4-"]).samples) == 5
