"""The report, in a real browser; and what a notebook shows."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import icarus

NASTY = "=</script><img src=x onerror=\"document.title='run'\"> $\\oops$ &amp;"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def browse():
    if not (program := shutil.which("chromium")):
        assert not os.environ.get("CI")
        pytest.skip("needs chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=QUIET) as browser:
        faults = []

        def opened(file, width=1280):
            page = browser.new_context(offline=True, viewport={"width": width, "height": 800}).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: faults.append(message.text))
            page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
            page.goto(Path(file).absolute().as_uri())
            return page

        yield opened
        assert not faults


@pytest.mark.parametrize("width", [1280, 375])
def test_it_can_be_stepped_through_and_browsed(run, browse, width):
    folder = run("workshop", agents=4, steps=130, overrides={"environment.options.length": 40}).folder
    page = browse(icarus.report(folder, steps=20), width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(each => each.complete && each.naturalWidth)")
    sample = page.locator(".sample").first
    before = sample.locator(".world").get_attribute("src")
    sample.locator("input").fill("14")
    sample.locator(".on").click()
    expected = icarus.explain(folder, step=125)
    title, *lines = str(expected).splitlines()
    assert sample.locator("h3").inner_text() == title
    assert sample.locator("dd").all_inner_texts() == [line.strip() for line in lines if line.startswith(" ")]
    assert sample.locator(".world").get_attribute("src") != before
    shown = page.locator(".concept:visible").count()
    page.locator("details.concept:not([open]) > summary").first.click()
    assert page.locator(".concept:visible").count() > shown
    assert page.locator(".loads tr").count() == 1 + len(icarus.status(folder).actors)


def test_a_users_text_stays_text(run, browse):
    overrides = {"states.0.name": NASTY, "states.1.name": NASTY + "2"}
    result = run("cartpole", steps=20, overrides=overrides | {"sensing.policy": "learned"})
    found = icarus.sweep("cartpole", {"states.0.name": [NASTY]}, steps=5, repeats=2, metric="sensing_rate")
    pieces = [each._repr_html_() for each in (result, result.memory, icarus.explain(result.folder), found)]
    Path("cells.html").write_text("".join(pieces))
    for file, least in ((icarus.report(result.folder), 4), ("cells.html", 4)):
        page = browse(file)
        assert page.title() != "run"
        assert page.locator("img[src=x]").count() == 0
        assert page.evaluate("document.body.textContent").count(NASTY[:50].replace("'", "")[:30]) >= least


def test_it_runs_none_of_the_runs_code_unless_trusted(run, write_agent, capsys):
    file = write_agent("pole", environment='world = "marked:Pole"')
    (file.parent / "marked.py").write_text(
        "from icarus.environments.worlds.pole import Pole\nopen('imported', 'w').close()"
    )
    folder = run(file, steps=10).folder
    Path("imported").unlink()
    assert 'class="sample"' not in icarus.report(folder).read_text()
    assert (Path("imported").exists(), "--trust" in capsys.readouterr().err) == (False, True)
    assert 'class="sample"' in icarus.report(folder, trust=True).read_text()
    traced = run(file, steps=10, trace=[0]).folder
    Path("imported").unlink()
    assert ('class="sample"' in icarus.report(traced).read_text(), Path("imported").exists()) == (True, False)


@pytest.mark.parametrize(
    "environment",
    [
        {"gymnasium": "marked:Cart Pole"},
        {"pettingzoo": "icarus.environments.adapters.python_makers:import_module", "options": {"name": "marked"}},
        {"command": "touch imported"},
    ],
)
def test_changed_settings_run_nothing_either(run, write_agent, environment):
    (file := write_agent("pole")).with_name("marked.py").write_text("open('imported', 'w').close()")
    settings = run(file, steps=5).folder / "settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"overrides": {"environment": environment}}))
    assert "No agent is followed" in icarus.report(settings.parent).read_text()
    assert not [*Path().glob("imported"), *file.parent.glob("imported")]


def test_the_curves_are_those_of_the_table(run):
    from icarus.curves import _sums
    from icarus.runtime.storage import Location

    result = run("truck", agents=9, steps=400, cohorts=2, overrides={"checkpoint.steps": 100})
    counts, sums = _sums(Location.of(result.folder / "episodes"), result._lineage)
    assert sums["error"][0] / counts == pytest.approx(result.episodes.groupby("episode")["error"].mean())
