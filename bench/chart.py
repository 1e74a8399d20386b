"""A bar chart, as SVG, of our time beside the peer's."""

import xml.etree.ElementTree as tree

from figures import Product, mean_lead

WIDTH, LEFT, LONGEST_BAR, TOP, ROW, BAR = 790, 145, 440, 92, 40, 15
OURS, PEER, INK = "#1b6fb5", "#a8adb3", "#222"


def draw(products: list[Product], device: str) -> str:
    height = TOP + ROW * len(products) + 6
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

    title = f"y = A x on {device}: milliseconds, shorter is better"
    add("title", title)
    add("rect", width=WIDTH, height=height, fill="white")
    label(title, 16, 26, size=15)
    label(mean_lead(products), 16, 46)
    bar(LEFT, 62, BAR, OURS, "Spargo, format=auto")
    bar(LEFT + 180, 62, BAR, PEER, products[0].peer_name)
    longest = max(result["seconds"] for each in products for result in (each.auto, each.peer))
    for index, each in enumerate(products):
        y = TOP + index * ROW
        label(each.name, LEFT - 8, y + BAR + 4, size=13, anchor="end")
        ours, peer = each.auto["seconds"], each.peer["seconds"]
        note = f"{1e3 * ours:.3f}, {each.lead:.2f}x, {each.auto['chosen']}"
        bar(LEFT, y, LONGEST_BAR * ours / longest, OURS, note)
        bar(LEFT, y + BAR, LONGEST_BAR * peer / longest, PEER, f"{1e3 * peer:.3f}")
    tree.indent(svg)
    return tree.tostring(svg, encoding="unicode") + "\n"
