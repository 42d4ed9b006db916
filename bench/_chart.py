# SPDX-License-Identifier: GPL-2.0
"""A bar chart of percentages, as SVG."""

from html import escape

LABELS, SCALE, ROW = 330, 3, 22


def bars(title: str, values: dict[str, float]) -> str:
    parts = [f'<text x="8" y="20" font-weight="bold">{escape(title)}</text>']
    for n, (label, value) in enumerate(values.items(), 2):
        colour = "#999" if label.endswith("stock") else "#2a6fb0"
        y, end = n * ROW, LABELS + SCALE * value
        parts.append(
            f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(label)}'
            f'</text><rect x="{LABELS}" y="{y - 13}" width="{SCALE * value:.1f}'
            f'" height="16" fill="{colour}"/><text x="{end + 6:.1f}" y="{y}">'
            f"{value:.1f}</text>")
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABELS + 360}" '
        f'height="{(len(values) + 2) * ROW}" font-family="sans-serif" '
        'font-size="13"><rect width="100%" height="100%" fill="white"/>',
        *parts, "</svg>\n"])
