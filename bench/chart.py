"""Bars from 0 to about 1, with whiskers, as SVG. It has its own background, light or dark."""
from xml.etree.ElementTree import Element, SubElement, indent, tostring

LABELS, PANEL, UNIT, ROW, TOP = 180, 180, 120, 24, 60  # pixels
LONGEST = 1.15
STYLE = """
svg { --page: #fff; --ink: #1f2328; --ours: #0969da; --other: #afb8c1; font: 13px sans-serif }
@media (prefers-color-scheme: dark) {
  svg { --page: #0d1117; --ink: #e6edf3; --ours: #4493f8; --other: #59636e } }
text { fill: var(--ink) } line { stroke: var(--ink) } .title { font-weight: bold }
.page { fill: var(--page) } .ours { fill: var(--ours) } .other { fill: var(--other) }
.one { stroke-dasharray: 2 3; opacity: .5 }
"""


def bars(title, panels, ours):
    """`panels` maps a title to rows, and those a name to its interval or None."""
    names = list(next(iter(panels.values())))
    width, height = LABELS + PANEL * len(panels), TOP + ROW * len(names) + 10
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}",
                  width=str(width), height=str(height), role="img")

    def add(tag, text=None, kind="", **numbers):
        SubElement(svg, tag, {"class": kind} if kind else {},
                   **{key: f"{value:.1f}" for key, value in numbers.items()}).text = text

    add("title", title)
    add("style", STYLE)
    add("rect", kind="page", width=width, height=height)
    add("text", f"{title}, with 95% intervals. The dotted line is 1.", x=10, y=20)
    for row, name in enumerate(names):
        add("text", name, x=10, y=TOP + ROW * row + 13)
    for column, (heading, rows) in enumerate(panels.items()):
        left = LABELS + PANEL * column
        add("text", heading, "title", x=left, y=TOP - 12)
        add("line", kind="one", x1=left + UNIT, x2=left + UNIT, y1=TOP - 4, y2=height - 10)
        for row, (name, values) in enumerate(rows.items()):
            top = TOP + ROW * row
            if not values:
                add("text", "did not run", x=left, y=top + 13)
                continue
            low, middle, high = (UNIT * min(value, LONGEST) for value in values)
            add("rect", kind="ours" if name in ours else "other", x=left, y=top, width=middle,
                height=17)
            add("line", x1=left + low, x2=left + high, y1=top + 8.5, y2=top + 8.5)
            add("text", f"{values[1]:.2f}", x=left + max(high, UNIT) + 5, y=top + 13)
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"
