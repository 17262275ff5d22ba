"""Small SVG plots of values from 0 to 1. The report's style sheet colours series by number."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

WIDTH, HEIGHT = 460, 340
LEFT, RIGHT, TOP, BOTTOM = 54, 22, 12, 46
TICKS = (0, 0.2, 0.4, 0.6, 0.8, 1)
BAR_ROW, BAR_LABELS, BAR_VALUES, LONGEST_LABEL = 24, 170, 50, 24

type Point = tuple[float, float]


def curves(
    series: Mapping[str, Sequence[Point]],
    x: str,
    y: str,
    diagonal: bool = False,
    marks: Mapping[str, Mapping[str, Point]] | None = None,
) -> str:
    """A line for each series, with the axes named `x` and `y`. `marks` are its labelled points."""
    parts = []
    for tick in TICKS:
        across, up = _place((tick, tick))
        parts += [
            _line([(tick, 0), (tick, 1)], "grid"),
            _line([(0, tick), (1, tick)], "grid"),
            _text(across, HEIGHT - BOTTOM + 17, f"{tick:.0%}", "middle"),
            _text(LEFT - 6, up + 4, f"{tick:.0%}", "end"),
        ]
    across, up = _place((0.5, 0.5))
    parts.append(_text(across, HEIGHT - 6, x, "middle"))
    parts.append(f'<g transform="rotate(-90)">{_text(-up, 12, y, "middle")}</g>')
    if diagonal:
        parts.append(_line([(0, 0), (1, 1)], "ideal"))
    for number, (name, points) in reversed(list(enumerate(series.items()))):
        labelled = (marks or {}).get(name, {})
        marked = points if diagonal or len(points) == 1 else labelled.values()
        dots = "".join('<circle cx="{:.1f}" cy="{:.1f}" r="3"/>'.format(*_place(p)) for p in marked)
        line = _line(points, "curve") + _labels(labelled)
        parts.append(f'<g class="series-{number}"><title>{escape(name)}</title>{line}{dots}</g>')
    return _svg(HEIGHT, f"{y} against {x}", parts)


def bars(title: str, values: Sequence[tuple[str, float]], series: int | None = None) -> str:
    """A labelled bar for each value, in the colour of `series`, or each in its own."""
    parts = []
    room = WIDTH - BAR_LABELS - BAR_VALUES
    for row, (label, value) in enumerate(values):
        top = row * BAR_ROW
        short = label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"
        box = f'x="{BAR_LABELS}" y="{top + 4}" height="16" rx="2"'
        parts += [
            _text(BAR_LABELS - 8, top + 16, short, "end"),
            f'<rect class="track" {box} width="{room}"/>',
            f'<rect class="series-{row if series is None else series}" {box} '
            f'width="{room * value:.1f}"/>',
            _text(WIDTH - BAR_VALUES + 8, top + 16, f"{value:.3f}", "start"),
        ]
    return _svg(BAR_ROW * len(values), title, parts)


def _labels(points: Mapping[str, Point]) -> str:
    """Each label stands under its point, unless it would run into the one before."""
    texts, last = [], (-float(WIDTH), -float(HEIGHT))
    for label, point in points.items():
        across, up = _place(point)
        if abs(across - last[0]) > 30 or abs(up - last[1]) > 14:
            texts.append(_text(across, up + 17, label, "middle"))
            last = (across, up)
    return f'<g class="marks">{"".join(texts)}</g>' if texts else ""


def _place(point: Point) -> Point:
    return (
        LEFT + point[0] * (WIDTH - LEFT - RIGHT),
        TOP + (1 - point[1]) * (HEIGHT - TOP - BOTTOM),
    )


def _line(points: Iterable[Point], kind: str) -> str:
    placed = " ".join("{:.1f},{:.1f}".format(*_place(point)) for point in points)
    return f'<polyline class="{kind}" points="{placed}"/>'


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _svg(height: int, label: str, parts: Iterable[str]) -> str:
    return (
        f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{escape(label)}">'
        f"{''.join(parts)}</svg>"
    )
