import os
import re
import shutil

import matplotlib
import numpy as np
import pytest
from known_fit import KnownFit
from playwright.sync_api import sync_playwright

from viewmend import InputError
from viewmend.report import write_report

NAMES = ("</script><b>", r"$\x$ 蛋白", "=1+1 &amp;")
MARKUP = "</script><img src=x onerror=console.error(1)>"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The summary and page of data in which every name looks like markup, mathematics or a formula."""
    model = KnownFit(names=NAMES).fit()
    views = model.views()
    views.sample_ids = np.char.add(MARKUP, views.sample_ids)
    views.labels = np.array(NAMES)[model.labels_]
    views.notes = [MARKUP]
    summary, path = model.summary(views), tmp_path_factory.mktemp("report") / "report.html"
    write_report(summary, path)
    return summary, path


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, report):
    """The open report. The test fails if the page logs an error or asks for anything but itself."""
    page, faults, url = browser.new_page(), [], report[1].as_uri()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: request.url == url or faults.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert faults == []


def sections(path):
    return re.findall(r'<section id="(\w+)"', path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("width", [1200, 360])
def test_hover_shows_the_sample_at_any_width(page, report, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    x, y = page.evaluate("place(data.x[7], data.y[7])")
    page.locator("canvas").hover(position={"x": x, "y": y})
    point = report[0].points.iloc[7]
    assert page.locator("#tooltip div").all_text_contents() == [
        f"Sample {MARKUP}s7",
        f"Cluster {point['cluster']}, confidence {point['confidence']:.2f}",
        "Reliability 1.00",
        f"Label {point['label']}",
    ]
    page.locator("h1").hover()
    assert page.locator("#tooltip").is_hidden()


def test_each_colouring_repaints_the_map(page):
    pictures = set()
    for mode in ("reliability", "cluster", "label"):
        page.locator("#map label", has_text=mode).click()
        pictures.add(page.evaluate("canvas.toDataURL()"))
    assert len(pictures) == 3
    assert page.locator("#legend .tag").all_text_contents() == sorted(NAMES)


def test_names_stay_text_in_the_page_and_its_figures(page):
    assert page.locator("img").count() == 0
    for part in ("#views table", "#clusters table", "#chart-weights", "#chart-agreement", "#chart-confusion"):
        assert all(name in page.text_content(part) for name in NAMES), part
    for part in ("#issues", "#reading"):
        assert MARKUP in page.text_content(part)


def test_empty_sections_are_hidden(report, tmp_path):
    everything = ["map", "clusters", "views", "agreement", "issues", "k", "training", "scores", "reading"]
    assert sections(report[1]) == everything
    model = KnownFit(k=1).fit()
    model.history_, model.clean_proba_ = {}, (~model.missing_).astype(float)
    views = model.views()
    views.labels = None
    write_report(model.summary(views), tmp_path / "report.html")
    assert sections(tmp_path / "report.html") == ["map", "views", "k"]
    assert "no groups found" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_page_ignores_and_keeps_the_users_matplotlib_settings(report, tmp_path):
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        before = matplotlib.rcParams.copy()
        write_report(report[0], tmp_path / "again.html")
        assert matplotlib.rcParams.copy() == before
    assert (tmp_path / "again.html").read_bytes() == report[1].read_bytes()


def test_an_earlier_report_is_not_overwritten(report):
    with pytest.raises(InputError, match="already exists"):
        write_report(*report)


def test_a_million_samples_in_a_hundred_clusters_give_a_small_page(tmp_path):
    model = KnownFit(n=1_000_000, k=100).fit()
    model.labels_[np.flatnonzero(model.labels_ == 99)[5:]] = 0
    summary = model.summary()
    write_report(summary, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    assert (summary.points["cluster"] == 99).sum() == 5
