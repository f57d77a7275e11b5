#!/usr/bin/env python3
"""Draws `docs/speed.svg`: a bar for each row of the table in `docs/performance.md` whose ratio is bold."""

import html
import math
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
ROW = re.compile(r"^\|[^|]*\| ([^|]+) \|[^|]+\| ([^|]+) \|[^|]+\| \*\*([\d,.]+)\u00d7\*\* \|$", re.MULTILINE)
LEFT, DECADE, LINE = 430, 110, 26


def picture(page: str) -> str:
    rows = ROW.findall(page.replace("`", ""))
    bottom = LINE * len(rows) + 8
    parts = [f'<rect width="100%" height="100%" fill="#fff"/>{text(LEFT - 8, bottom + 18, "end", "times faster")}']
    for power in range(4):
        x = LEFT + DECADE * power
        parts.append(f'<path d="M{x} 4V{bottom}" stroke="#ccc"/>{text(x, bottom + 18, "start", f"{10**power:,}")}')
    for number, (work, peer, ratio) in enumerate(rows):
        y, width = LINE * number + 8, round(DECADE * math.log10(float(ratio.replace(",", ""))))
        parts.append(f'<rect x="{LEFT}" y="{y}" width="{width}" height="18" fill="#b5402a"/>')
        parts.append(
            text(LEFT - 8, y + 14, "end", work) + text(LEFT + width + 6, y + 14, "start", f"{ratio}\u00d7 {peer}")
        )
    style = f'viewBox="0 0 1000 {bottom + 28}" font-family="sans-serif" font-size="14"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {style}>', *parts, "</svg>\n"])


def text(x: int, y: int, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{html.escape(words)}</text>'


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(picture((DOCS / "performance.md").read_text()))
