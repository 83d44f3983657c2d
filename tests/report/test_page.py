import os
import re
import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest
from known_fit import KnownFit
from playwright.sync_api import sync_playwright

from viewmend import InputError
from viewmend.cluster.support import Support
from viewmend.report import summarize, write_report

NAMES = ("</script><b>", r"$\x$ 蛋白", "=1+1 &amp;")
MARKUP = "</script><img src=x onerror=console.error(1)>"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The summary and page of data in which every name looks like markup, mathematics or a formula."""
    model = KnownFit(names=NAMES).fit()
    views = model.views()
    views.sample_ids = np.char.add(MARKUP, views.sample_ids)
    views.labels = np.array(NAMES)[model.labels_]
    folders = ["/home/Ann Lee/study/", "C:\\Users\\ann\\", "../study/"]
    views.notes = [MARKUP, *(f"{folder}a.csv: took 'mg/dl' from {folder}b.csv." for folder in folders)]
    model.levels_ = np.c_[model.labels_ % 2, model.labels_]
    model.support_ = Support(np.float32([1, 0.5, 0.75]), "close call", [])
    model.cell_issues = [(f"{MARKUP}s101", NAMES[0], f"{NAMES[0]}_1", "fill", 0.0, MARKUP)]
    metadata = pd.DataFrame({MARKUP: np.where(model.labels_ == 0, "north", "south")})
    issues = model.find_issues(views)
    issues.loc[issues["sample"] == f"{MARKUP}s1", "belongs_to"] = f"{MARKUP}s2"
    summary = summarize(model, views, issues, name=MARKUP, metadata=metadata)
    path = tmp_path_factory.mktemp("report") / "report.html"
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


def column(page, section, position=1):
    return page.locator(f"#{section}-list td:nth-child({position})").all_text_contents()


def picture(page):
    return page.evaluate("canvas.toDataURL()")


@pytest.mark.parametrize("width", [1200, 360])
def test_pointing_tells_a_samples_issues_at_any_width(page, width):
    page.set_viewport_size({"width": width, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_label("Find a sample").fill(f"{MARKUP}s5")
    x, y = page.evaluate("place(state.sample).map((at) => at * canvas.clientWidth / WIDTH)")
    page.locator("canvas").hover(position={"x": x, "y": y})
    lines = page.locator("#tooltip div").all_text_contents()
    assert [lines[0], lines[2]] == [f"{MARKUP}s5", f"missing in {NAMES[1]}"]
    page.locator("h1").hover()
    assert page.locator("#tooltip").is_hidden()


def test_a_search_brings_the_sample_into_sight_with_all_its_issues(page):
    for _ in range(5):
        page.get_by_label("Zoom in").click()
    page.get_by_label("Find a sample").fill("S101")
    assert page.evaluate("camera.zoom === 32 && visible(place(state.sample))")
    assert page.locator("#card li b").all_text_contents() == ["garbage", "fill"]
    assert column(page, "rows") == column(page, "cells") == [f"{MARKUP}s101"]
    page.get_by_label("Find a sample").fill("nobody")
    assert "No sample" in page.text_content("#card")


def test_every_flagged_row_of_a_view_can_be_reached_and_sorted(page):
    page.locator("#attention button", has_text="missing rows").click()
    page.locator("#rows th button", has_text="Sample").click()
    seen = column(page, "rows")
    while (forward := page.locator("#rows button", has_text="Next")).is_enabled():
        forward.press("Enter")
        seen += column(page, "rows")
    assert seen == [f"{MARKUP}s{row}" for row in range(0, 300, 5)]
    page.locator("#rows th button", has_text="Sample").click()
    assert column(page, "rows")[0] == f"{MARKUP}s295"
    page.select_option("[data-state=view]", NAMES[0])
    assert column(page, "rows") == []


def test_a_cluster_stands_out_on_the_map_with_its_markers_and_issues(page, report):
    before = picture(page)
    page.locator("#clusters").get_by_label("Cluster 1").click()
    assert picture(page) != before
    assert set(column(page, "rows", 5)) == {"1"}
    effects = report[0].markers.query("cluster == 1")["effect"].abs().sort_values(ascending=False)
    shown = [float(text[1:]) for text in page.locator("#card .number").all_text_contents()]
    assert shown == pytest.approx(effects.tolist(), abs=0.06)
    page.keyboard.press("Escape")
    assert picture(page) == before


def test_a_click_on_the_map_shows_in_the_lists(page):
    x, y = page.evaluate("place(samples[296]).map((at) => at * canvas.clientWidth / WIDTH)")
    page.locator("canvas").click(position={"x": x + 1, "y": y + 1})
    assert page.text_content("#rows .chosen td") == f"{MARKUP}s296"


def test_a_mix_up_shows_who_goes_where(page):
    assert column(page, "mixups", 2) == [f"{MARKUP}s1"]
    page.locator("#mixups td:nth-child(3) button").click()
    assert page.text_content("#card h3") == f"Sample {MARKUP}s2"
    assert page.text_content("#card li") == f"Its row of {NAMES[1]} is filed under {MARKUP}s1"


def test_a_bad_cell_stands_against_its_column(page):
    value, bars, expected = (
        page.locator(f"#cells .{part}").bounding_box() for part in ("value", "bars", "expected")
    )
    assert value["x"] + value["width"] < bars["x"] < expected["x"] < bars["x"] + bars["width"]


def test_levels_can_be_switched(page):
    assert page.text_content("#belief .badge") == "close call"
    assert "Do not build on cluster 1:" in page.text_content("#belief")
    page.select_option("[data-state=level]", label="2 clusters")
    assert column(page, "clusters", 2) == ["20066.7%", "10033.3%"]
    assert page.locator("#legend button").count() == 2
    assert page.locator("#clusters .marker").count() == 6


def test_clusters_are_set_against_metadata(page):
    assert "The clusters follow" in page.text_content("#belief")
    north = page.locator("#metadata tr", has_text="north").locator("td").all_text_contents()
    assert [cell.strip() for cell in north[:3]] == ["100", "", ""]
    page.locator("#metadata th button", has_text="2").click()
    assert page.text_content("#card h3") == "Cluster 2: 100 samples"
    page.select_option("[data-state=colour]", label=MARKUP)
    assert page.locator("#legend span").all_text_contents() == ["north", "south"]


def test_the_keyboard_walks_the_map_and_keeps_its_place_in_a_list(page):
    page.locator("canvas").press("ArrowRight")
    x = page.evaluate("state.sample.x")
    for key in ("ArrowRight", "+"):
        page.keyboard.press(key)
    assert page.evaluate(f"state.sample.x > {x} && camera.zoom === 2")
    assert page.text_content("#card h3").startswith("Sample")
    control = page.locator("#rows td button").first
    control.press("Enter")
    assert control.evaluate("(control) => control === document.activeElement")
    assert page.text_content("#card h3") == f"Sample {control.text_content()}"


def test_each_colouring_repaints_the_map_and_classes_differ_in_shape(page):
    pictures = set()
    for mode in ("issue", "cluster", "label"):
        page.select_option("[data-state=colour]", label=mode)
        pictures.add(picture(page))
    assert len(pictures) == 3
    assert page.locator("#legend span").all_text_contents() == sorted(NAMES)
    assert len({shape.get_attribute("d") for shape in page.locator("#legend path").all()}) == 3


def test_on_a4_nothing_is_cut_off_or_squeezed(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1016})  # A4 within the margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
    box = page.locator("canvas").bounding_box()
    assert box["width"] / box["height"] == pytest.approx(4 / 3, abs=0.01)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) <= 6


def test_names_stay_text_and_folders_are_left_out(page):
    assert page.locator("img").count() == 0
    for part in ("#views table", "#agreement", "#scores"):
        assert all(name in page.text_content(part) for name in NAMES), part
    assert page.text_content("h1") == MARKUP
    notes = [note.strip() for note in page.locator("#reading li").all_text_contents()]
    assert notes == [MARKUP, *["a.csv: took 'mg/dl' from b.csv."] * 3]


def test_empty_sections_are_hidden(report, tmp_path):
    opening, lists = ["attention", "belief", "map"], ["mixups", "cells", "rows", "clusters"]
    assert sections(report[1]) == [
        *opening,
        *lists,
        "metadata",
        "scores",
        "views",
        "agreement",
        "k",
        "training",
        "reading",
    ]
    assert 'id="left-out"' not in report[1].read_text(encoding="utf-8")
    model = KnownFit(k=1).fit()
    model.history_, model.clean_proba_ = {}, np.ones((300, 3))
    model.missing_[:] = False
    views = model.views()
    views.labels = None
    write_report(model.summary(views), tmp_path / "report.html")
    assert sections(tmp_path / "report.html") == [*opening, "views", "k"]
    assert "no groups found" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_page_ignores_and_keeps_the_users_matplotlib_settings(report, tmp_path):
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        before = matplotlib.rcParams.copy()
        write_report(report[0], tmp_path / "again.html")
        assert matplotlib.rcParams.copy() == before
    assert (tmp_path / "again.html").read_bytes() == report[1].read_bytes()


def test_of_much_metadata_the_most_telling_is_shown(tmp_path):
    model = KnownFit().fit()
    noise = pd.DataFrame(np.random.default_rng(0).integers(2, size=(300, 20))).add_prefix("noise")
    views, metadata = model.views(), noise.assign(site=model.labels_)
    write_report(summarize(model, views, model.find_issues(views), metadata=metadata), tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "12 of the 21 metadata columns" in text
    assert "Clusters against site" in text
    assert "noise19" not in text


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
    assert set(summary.worst_issues["sample"]) < set(summary.points["sample"])
    assert "of the 400,000 row issues" in (tmp_path / "report.html").read_text(encoding="utf-8")
