"""Draws the benchmark's times as an SVG bar chart."""

from __future__ import annotations

from html import escape

SERIES = {
    "cp": ("cp", "#9aa0a6"),
    "v11": ("onnx2ir", "#1a73e8"),
    "warm": ("OpenVINO, warm process", "#f4b183"),
    "ovc": ("ovc", "#d9692b"),
}
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 760, 150, 80, 62, 13, 14


def text(x: float, y: float, words: str, extra: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {extra}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{max(width, 1):.1f}" height="{BAR - 2}" fill="{colour}"/>'


def draw_chart(seconds: dict[str, dict[str, float]]) -> str:
    """`seconds` holds each contender's time on each model. Every model has its own scale."""
    parts = [text(10, 22, "Time to convert, each model on its own scale (shorter is better)", 'font-weight="bold"')]
    x = float(LEFT)
    for label, colour in SERIES.values():
        parts += [bar(x, 36, BAR - 2, colour), text(x + BAR + 3, 46, label)]
        x += 40 + 7 * len(label)
    y = TOP
    for model, times in seconds.items():
        scale = (WIDTH - LEFT - RIGHT) / max(times[key] for key in SERIES)
        parts.append(text(LEFT - 10, y + 2 * BAR + 3, model, 'text-anchor="end"'))
        for key, (_, colour) in SERIES.items():
            label = f"{times[key] * 1000:.0f} ms" if times[key] < 1 else f"{times[key]:.1f} s"
            parts += [
                bar(LEFT, y, times[key] * scale, colour),
                text(LEFT + times[key] * scale + 5, y + 10, label, 'font-size="11"'),
            ]
            y += BAR
        y += GAP
    header = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([header, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", ""])
