"""What a Markdown page holds: examples, links, anchors and code."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

EXCUSE = re.compile(r"\*(?:Not run in CI: .+|Run in CI by `(?P<test>[^`]+)`.*)\.\*", re.DOTALL)


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    code: str
    file_name: str | None
    output: str | None
    excuse: re.Match[str] | None


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._tokens = MarkdownIt().enable("table").parse(path.read_text())

    def blocks(self) -> Iterator[Block]:
        for i, token in enumerate(self._tokens):
            if token.type != "fence" or token.map is None:
                continue
            output, excuse = None, None
            match self._tokens[i + 1 : i + 3]:
                case [Token(type="fence", info="text") as shown, *_]:
                    output = shown.content
                case [Token(type="paragraph_open"), paragraph]:
                    excuse = EXCUSE.match(paragraph.content)
            title = re.search(r'title="([^"]+)"', token.info)
            language = token.info.partition(" ")[0]
            file_name = title[1] if title else None
            yield Block(token.map[0] + 1, language, token.content, file_name, output, excuse)

    def links(self) -> list[str]:
        targets = (token.attrs.get("href") or token.attrs.get("src") for token in self._inline())
        return [str(target) for target in targets if target]

    def code_spans(self) -> list[str]:
        return [token.content for token in self._inline() if token.type == "code_inline"]

    def anchors(self) -> set[str]:
        """The headings' ids, as GitHub makes them."""
        seen: Counter[str] = Counter()
        for opening, heading in zip(self._tokens, self._tokens[1:], strict=False):
            if opening.type == "heading_open":
                text = "".join(child.content for child in heading.children or [])
                seen[re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")] += 1
        return {f"{name}-{i}" if i else name for name, n in seen.items() for i in range(n)}

    def _inline(self) -> Iterator[Token]:
        return (child for token in self._tokens for child in token.children or [])
