"""The PCA report, in a real browser."""

import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.support.select import Select

import shapewave as sw
from shapewave import examples
from shapewave.pictures.report import pca_report

MARKUP = """</script><!--<img src=x onerror="document.title='ran'"> $data & 'é'"""
INKED = """return [...document.querySelectorAll(arguments[0])].map(canvas =>
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
    .filter((a, i) => i % 4 == 3 && a).length)"""


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and its driver")
    options = webdriver.ChromeOptions()
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,1000"):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def show(browser, shapes, folder, n_components):
    model = sw.ShapePCA(n_components).fit(shapes)
    (folder / "report.html").write_text(pca_report(model, shapes, title=MARKUP), encoding="utf-8")
    browser.get((folder / "report.html").as_uri())
    return model


def find(browser, selector):
    return browser.find_element("css selector", selector)


def point_at(browser, specimen):
    canvas = find(browser, "#scatter")
    x, y = browser.execute_script(f"return scatter.places[{specimen}]")
    offset = round(x - canvas.size["width"] / 2), round(y - canvas.size["height"] / 2)
    webdriver.ActionChains(browser, duration=0).move_to_element_with_offset(canvas, *offset).perform()
    return find(browser, "#chosen b").text


def test_outlines(browser, tmp_path):
    shapes = [examples.aircraft(kind, seed) for kind in ("delta", "swing") for seed in range(6)]
    shapes[7] = shapes[7].replace(name=MARKUP, label=MARKUP)
    model = show(browser, shapes, tmp_path, 3)
    assert browser.title == f"Shape space of {MARKUP}"
    assert not browser.find_elements("tag name", "img")
    inked = browser.execute_script(INKED, "#modes canvas, #worst canvas")
    assert (len(inked), min(inked) > 300) == (3 * 3 + 10, True)
    assert find(browser, "#worst b").text == shapes[model.outlier_scores_.argmax()].name
    assert find(browser, "#variance div").text.split()[0] == f"{100 * model.explained_variance_ratio_[0]:.1f}"

    Select(find(browser, "#up")).select_by_index(2)
    places = np.array(browser.execute_script("return scatter.places"))
    assert np.corrcoef(places[:, 0], model.scores_[:, 0])[0, 1] > 0.9999
    assert np.corrcoef(places[:, 1], model.scores_[:, 2])[0, 1] < -0.9999
    first = find(browser, "#chosen canvas").screenshot_as_png
    assert point_at(browser, 7) == MARKUP
    assert find(browser, "#chosen canvas").screenshot_as_png != first

    find(browser, "#legend button").click()
    assert point_at(browser, 7).startswith("delta")
    find(browser, "#find").send_keys("TA-4")
    assert find(browser, "#chosen b").text == "delta-4"
    assert not browser.execute_script("return performance.getEntriesByType('resource')")
    assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


def test_surfaces_rotate_together(browser, tmp_path):
    stretches = [sw.Affine.from_parts(np.diag([length, 1, 0.7])) for length in (1.3, 1.4, 1.5)]
    shapes = [stretch(examples.sphere(300)).replace(name=f"egg {n}") for n, stretch in enumerate(stretches)]
    show(browser, shapes, tmp_path, 1)
    assert point_at(browser, 2) == "egg 2"
    before = browser.execute_script(INKED, "#modes canvas")
    assert (len(before), min(before) > 3000) == (3, True)
    webdriver.ActionChains(browser).drag_and_drop_by_offset(find(browser, "#chosen canvas"), 60, 20).perform()
    assert all(np.not_equal(before, browser.execute_script(INKED, "#modes canvas")))
    assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
