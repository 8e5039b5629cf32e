"""The manual's examples run, and its links and flags exist. interop/manual has the rules."""

import functools
import re
import subprocess
from urllib.parse import unquote, urlsplit

import pytest

from interop import dialect, toolchain
from interop.manual import reader
from interop.manual.pages import Page

ROOT = toolchain.ROOT
MANUAL = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
ALL_PAGES = [*MANUAL, *sorted([*ROOT.glob("bench/*.md"), *ROOT.glob("interop/*.md")])]
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
OTHER_PROGRAMS_FLAGS = {"--add-opens"}
# Fences that hold no example for the reader to run. A `bash` or a `py` would go unrun unnoticed.
DATA_LANGUAGES = {"", "text", "console", "csv", "tsv", "json", "jsonl", "properties", "go"}


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(ROOT)))


@each(MANUAL)
def test_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(dialect.install())
    page = Page(path)
    for block in page.blocks():
        assert block.file_name or block.language in {*DATA_LANGUAGES, "sql", "python", "java", "sh"}
        if block.excuse and block.excuse["test"]:
            assert (ROOT / block.excuse["test"]).exists()
    reader.read(page, tmp_path)


def test_the_readme_leads_to_every_page():
    linked = {ROOT / urlsplit(link).path for link in Page(ROOT / "README.md").links()}
    assert set(MANUAL) - linked == {ROOT / "README.md"}


@each(ALL_PAGES)
def test_links_lead_somewhere(path):
    broken = []
    for link in Page(path).links():
        url = urlsplit(link)
        if url.scheme:
            continue
        target = path.parent / unquote(url.path) if url.path else path
        if not target.exists() or (url.fragment and url.fragment not in Page(target).anchors()):
            broken.append(link)
    assert broken == []


@functools.cache
def flags_of(*command):
    """The flags of a command and of those below it, by each command's words."""
    usage = subprocess.check_output([toolchain.flightd(), *command, "--help"], text=True)
    own = {"--help", *re.findall(r"^  (?:-\w, )?(--[\w-]+)", usage, re.M)}
    found = {command: own}
    listing = subprocess.run(
        [toolchain.flightd(), "__complete", *command, ""], capture_output=True, text=True
    ).stdout
    if " COMMAND\n" in usage:
        for name in re.findall(r"^([a-z]+)\t", listing, re.M):
            if name != "help":
                found |= flags_of(*command, name)
    return found


def unknown_flags(text):
    """The flags that a command line, or a flag on its own, names and flightd lacks."""
    commands = flags_of()
    text = re.sub(r"\"[^\"]*\"|'[^']*'", "", text)
    if text.startswith("--"):
        return set(FLAG.findall(text)).difference(OTHER_PROGRAMS_FLAGS, *commands.values())
    unknown = set()
    for line in re.findall(r"(?:^|[ /(])flightd ([^|;&#)\n]*)", text.replace("\\\n", " "), re.M):
        words = tuple(line.split())
        named = max((command for command in commands if words[: len(command)] == command), key=len)
        below = (flags for command, flags in commands.items() if command[: len(named)] == named)
        unknown |= set(FLAG.findall(line)).difference(*below)
    return unknown


@each(MANUAL)
def test_flags_exist(path):
    page = Page(path)
    texts = page.code_spans() + [block.code for block in page.blocks() if block.language == "sh"]
    assert {flag for text in texts for flag in unknown_flags(text)} == set()


def test_a_wrong_flag_is_noticed():
    assert unknown_flags("--no-such SIZE") == {"--no-such"}
    assert unknown_flags("flightd sql --format csv \\\n --listen :1 | wc --lines") == {"--listen"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sql\nSELECT * FROM missing;\n```", "missing"),
        ("```sql\nSELECT * FROM paimon_follow('missing');\n```", "missing"),
        ("```sql\nSELECT 1 AS n;\n```\n```text\n...2...\n```", "the page shows"),
        ("```python\nprint(1)  # prints 2\n```", "the page shows"),
        ("```sh\nfalse\ntrue\n```", "exit status 1"),
        ("```sh\necho https://db.example.com\n```", "not the page's server"),
    ],
)
def test_a_wrong_example_is_noticed(text, complaint, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(reader.ExampleError, match=f"(?s)page.md:1: .*{complaint}"):
        reader.read(Page(tmp_path / "page.md"), tmp_path)
