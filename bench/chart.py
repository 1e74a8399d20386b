"""A bar chart, as SVG, of our time beside the peer's."""

import xml.etree.ElementTree as tree
from typing import NamedTuple

WIDTH, LEFT, LONGEST_BAR, TOP, ROW, BAR = 790, 145, 440, 92, 40, 15
OURS, PEER, INK = "#1b6fb5", "#a8adb3", "#222"


class Pair(NamedTuple):
    name: str
    ours: float
    peer: float
    our_text: str
    peer_text: str


def draw(title: str, summary: str, legend: tuple[str, str], pairs: list[Pair]) -> str:
    height = TOP + ROW * len(pairs) + 6
    svg = tree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
    svg.attrib.update({"width": str(WIDTH), "viewBox": f"0 0 {WIDTH} {height}"})

    def add(tag: str, text: str | None = None, **attributes: float | str) -> None:
        shown = {
            key.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
            for key, value in attributes.items()
        }
        tree.SubElement(svg, tag, shown).text = text

    def label(text: str, x: float, y: float, size: int = 12, anchor: str = "start") -> None:
        add(
            "text",
            text,
            x=x,
            y=y,
            font_size=size,
            font_family="sans-serif",
            text_anchor=anchor,
            fill=INK,
        )

    def bar(x: float, y: float, length: float, colour: str, text: str) -> None:
        add("rect", x=x, y=y, width=length, height=BAR - 1, fill=colour)
        label(text, x + length + 6, y + BAR - 4)

    add("title", title)
    add("rect", width=WIDTH, height=height, fill="white")
    label(title, 16, 26, size=15)
    label(summary, 16, 46)
    bar(LEFT, 62, BAR, OURS, legend[0])
    bar(LEFT + 180, 62, BAR, PEER, legend[1])
    longest = max(max(each.ours, each.peer) for each in pairs)
    for index, each in enumerate(pairs):
        y = TOP + index * ROW
        label(each.name, LEFT - 8, y + BAR + 4, size=13, anchor="end")
        bar(LEFT, y, LONGEST_BAR * each.ours / longest, OURS, each.our_text)
        bar(LEFT, y + BAR, LONGEST_BAR * each.peer / longest, PEER, each.peer_text)
    tree.indent(svg)
    return tree.tostring(svg, encoding="unicode") + "\n"
