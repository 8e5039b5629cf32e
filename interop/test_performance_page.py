"""The writer of docs/performance.md."""

import sys
import types
from xml.etree import ElementTree

import pytest

from bench import page, performance
from bench.figures import Row, Run, Samples, Section, Target, Timing, geometric_mean
from interop import toolchain


def timing(name, cold, warm):
    return Timing(name, Samples(cold, [0.25]), Samples(warm), 64 << 20)


def section(title):
    peers = [timing("a", [4], [0.1]), timing("b", [3], [0.8])]
    rows = [
        Row("x < y", "9 rows", timing("flightd/adbc", [0.9, 1, 1.1], [0.2]), peers, Target(4, 1)),
        Row("easy", "9 rows", timing("flightd/adbc", [0.25], [0.05]), peers, headline="<easy>"),
    ]
    return Section(title, "Data and cases", rows)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "docs").mkdir()
    return tmp_path


def test_each_phase_has_its_own_fastest_peer_and_losses_are_listed():
    text = page.render([section("Two words")], charted=False)
    cold = "| cold | **3.00** | 4 | 1,000 (900 to 1,100) | 3,000 | b | 250 / 250 | 64 / 64 |"
    assert cold in text
    assert "| warm | **0.50** | 1 | 200 | 100 | a |  | 64 / 64 |" in text
    assert "| cold | 12.00 | 1 |" in text
    slower, short = text.split("## Two words")[0].split("Otherwise short")
    assert "- [Two words](#two-words): x < y (warm).\n" in slower
    assert "- [Two words](#two-words): x < y (cold).\n" in short


def test_a_mean_is_that_of_the_ratios():
    mean = geometric_mean("all", section("").rows, "best", Target())
    assert (mean.ratio("cold"), mean.ratio("warm")) == pytest.approx((6, 1))


def test_a_suite_rewrites_only_its_section_and_a_wrong_answer_nothing(root, monkeypatch):
    def wrong(run):
        raise ValueError("wrong answer")

    suites = types.SimpleNamespace(right=lambda run: section("Measured"), wrong=wrong)
    monkeypatch.setitem(sys.modules, "suites", suites)
    monkeypatch.setattr(performance, "SUITES", {"one": "suites:wrong", "two": "suites:right"})
    monkeypatch.setattr(performance, "versions", lambda: "flightd 1")
    page.save(root, "one", section("Kept"))
    page.save(root, "two", section("Replaced"))

    assert not performance.publish(root, "one", Run(), dry_run=False)
    assert performance.publish(root, "two", Run(), dry_run=True)
    assert not list((root / "docs").iterdir())
    assert performance.publish(root, "two", Run(rounds=2), dry_run=False)
    text = (root / "docs/performance.md").read_text()
    assert page.body(section("Kept")) in text
    assert '## Measured\n\n`make performance ARGS="two --rounds 2"`. 2 rounds on ' in text
    assert "Replaced" not in text
    assert "<easy>" in ElementTree.parse(root / "docs/performance.svg").getroot().itertext()


def test_the_page_is_that_of_the_stored_results(root):
    (root / "bench").symlink_to(toolchain.ROOT / "bench")
    page.write(root, performance.SUITES)
    for written in (root / "docs").iterdir():
        assert written.read_text() == (toolchain.ROOT / "docs" / written.name).read_text()
