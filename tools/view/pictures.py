#!/usr/bin/env python3
"""Draws the pictures in docs/images from what `sim` really prints. Usage: pictures.py PATH_TO_SIM."""

import html
import os
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PICTURES = {
    "trace": "trace loop.s --lanes 8",
    "hang": "trace hang.s --lanes 8",
}
# Background, text, and then the terminal's colours from black to white.
DARK = [
    "#14181f",
    "#dfe4ea",
    "#6e7681",
    "#ff7b72",
    "#56d364",
    "#e3b341",
    "#79b8ff",
    "#d2a8ff",
    "#56d4dd",
    "#fff",
]
CELL_WIDTH, LINE_HEIGHT, MARGIN = 7.8, 17, 14


@dataclass(frozen=True)
class Style:
    colour: int = 1
    bold: bool = False
    dim: bool = False

    def after(self, code: int) -> "Style":
        if code == 0:
            return Style()
        if code in (1, 2):
            return replace(self, bold=True) if code == 1 else replace(self, dim=True)
        return replace(self, colour=2 + code % 10) if code // 10 in (3, 9) else self


def draw_line(line: str, y: int) -> tuple[str, int]:
    """Returns the element and its width in columns. Each word is placed by itself, so any font lines up."""
    style, column, spans = Style(), 0, []
    for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
        for code in codes.split(";") if not text else []:
            style = style.after(int(code or 0))
        look = (
            f'fill="{DARK[style.colour]}"'
            + ' font-weight="bold"' * style.bold
            + ' fill-opacity=".55"' * style.dim
        )
        for word in re.finditer(r"\S+(?: \S+)*", text):
            x = MARGIN + (column + word.start()) * CELL_WIDTH
            spans.append(f'<tspan x="{x:.1f}" {look}>{html.escape(word.group())}</tspan>')
        column += len(text)
    return f'<text y="{y}">{"".join(spans)}</text>', column


def draw(text: str) -> str:
    lines = [draw_line(line, MARGIN + 12 + row * LINE_HEIGHT) for row, line in enumerate(text.splitlines())]
    width = round(2 * MARGIN + CELL_WIDTH * max(columns for _, columns in lines))
    height = 2 * MARGIN + LINE_HEIGHT * len(lines)
    font = 'font-family="Menlo, DejaVu Sans Mono, Liberation Mono, Courier New, monospace" font-size="13"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" {font}>'
    background = f'<rect width="100%" height="100%" rx="8" fill="{DARK[0]}"/>'
    return "\n".join([start, background, *(element for element, _ in lines), "</svg>\n"])


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sim, environment = Path(sys.argv[1]).resolve(), {**os.environ, "CLICOLOR_FORCE": "1", "COLUMNS": "100"}
    for name, command in PICTURES.items():
        examples = ROOT / "programs/examples"
        run = subprocess.run(
            [sim, *command.split()], cwd=examples, env=environment, capture_output=True, check=False
        )
        if run.returncode > 1:
            sys.exit(run.stderr.decode())
        text = f"\x1b[2m$\x1b[0m \x1b[1msim {command}\x1b[0m\n{run.stdout.decode()}"
        (ROOT / f"docs/images/{name}.svg").write_text(draw(text))


if __name__ == "__main__":
    main()
