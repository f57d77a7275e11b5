#!/usr/bin/env python3
"""Times the explorer's page in Chromium: how long it takes to open, and to answer each kind of action.

Usage: cargo xtask python tools/bench_page.py [FILE]

The default is a C file of 5,000 lines. An action's time includes the layout that it causes.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import raddle

FUNCTION = "int f{0}(int *a, int n) {{\nint s = 0;\nfor (int i = 0; i < n; i++)\ns += a[i] * {0};\nreturn s; }}\n"
ROUNDS = 50
# Each is run for i from 0, with the page's own handlers.
ACTIONS = {
    "scroll": "source.box.scrollTop = source.rows.length * ROW * i / rounds; source.draw()",
    "point at a line": "point(source.rows[Math.floor(source.rows.length * i / rounds)].spot, source)",
    "query": "ask(['ref & !const', 'call | loop', 'pure & !dead'][i % 3])",
    "step through the passes": "stepTo(i % 12)",
}


def main() -> None:
    subject = Path(sys.argv[1]) if len(sys.argv) > 1 else "".join(map(FUNCTION.format, range(1000)))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        path = Path(folder, "page.html")
        raddle.explore(subject, language="c").save(path)
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        tab.goto(path.as_uri())
        print(f"open {path.stat().st_size / 1e6:.1f} MB: {1e3 * (time.perf_counter() - start):.0f} ms")
        for name, action in ACTIONS.items():
            script = f"""rounds => Array.from({{length: rounds}}, (_, i) => {{
                const start = performance.now(); {action}; document.body.offsetHeight;
                return performance.now() - start; }})"""
            times = sorted(tab.evaluate(script, ROUNDS))
            print(f"{name}: median {times[ROUNDS // 2]:.0f} ms, worst {times[-1]:.0f} ms")


if __name__ == "__main__":
    main()
