import threading

import pytest
import torch

from viewmend.data.threads import in_threads


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_results_keep_their_order_and_few_items_are_drawn_ahead():
    drawn = []
    results = in_threads(lambda x: (x * x, threading.get_ident()), (drawn.append(x) or x for x in range(50)))
    first = next(results)
    assert len(drawn) == 3
    squares, workers = zip(first, *results, strict=True)
    assert list(squares) == [x * x for x in range(50)]
    assert threading.get_ident() not in workers


def test_a_worker_starts_no_threads_of_its_own_and_the_caller_keeps_its_own():
    assert list(in_threads(lambda _: torch.get_num_threads(), range(4))) == [1] * 4
    assert torch.get_num_threads() == 2


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda x: 1 / x, [3, 2, 1, 0, 4]))


def test_a_fit_gives_the_same_on_one_thread_as_on_two():
    from viewmend import ViewMend
    from viewmend.datasets import corrupt, make_views

    views = corrupt(make_views(400, 4, separation=8, random_state=0), 0.2, random_state=0)[0]
    two = ViewMend(random_state=0).fit(views)
    torch.set_num_threads(1)
    one = ViewMend(random_state=0).fit(views)
    assert (one.labels_ == two.labels_).all()
    assert one.clean_proba_ == pytest.approx(two.clean_proba_, abs=0.01)
