"""Markdown tables and an SVG chart."""

from collections.abc import Iterable, Sequence


def table_line(cells: Sequence[object]) -> str:
    shown = (f"{cell:.{2 if cell < 100 else 0}f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "| " + " | ".join(shown) + " |\n"


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return table_line(heads) + table_line(["---"] * len(heads)) + "".join(map(table_line, rows))


def chart(title: str, bars: Sequence[tuple[str, float, str]]) -> str:
    """Each bar is a name, a ratio and a note. A line marks the ratio 1."""
    left, top, step = 130, 40, 22
    unit, bottom = 400 / max(1, *(ratio for _, ratio, _ in bars)), top + step * len(bars)
    parts = [
        f'<rect width="100%" height="100%" fill="white"/><text x="10" y="22" font-weight="bold">{title}</text>'
    ]
    for i, (name, ratio, note) in enumerate(bars):
        y = top + step * i
        parts += [
            f'<text x="{left - 8}" y="{y + 13}" text-anchor="end">{name}</text>',
            f'<rect x="{left}" y="{y}" width="{ratio * unit:.0f}" height="17" fill="#3b78b5"/>',
            f'<text x="{left + max(ratio, 1) * unit + 6:.0f}" y="{y + 13}">{ratio:.2f} ({note})</text>',
        ]
    parts.append(f'<path d="M{left + unit:.0f} {top - 4}V{bottom}" stroke="black" stroke-dasharray="3"/>')
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{bottom + 10}" font-family="sans-serif" font-size="13">'
    return "\n".join([start, *parts, "</svg>\n"])
