"""Made-up run files, and a reader of the page, for the tests of trivet report."""

from html.parser import HTMLParser


def point(x, value, **fields):
    checksums = {"inputs": f"in{x}", "answers": f"out{x}"}
    figures = {"value": value, "spread": 0.05, "rate": x / value}
    return {"x": x, "status": "ok"} | figures | checksums | fields


def series(device, times, **fields):
    """A search, with a time for each batch."""
    return {
        "name": "search",
        "title": "Search",
        "group": "workload",
        "device": device,
        "parameters": {"rows": 5000, "k": 10},
        "x_name": "batch",
        "x_unit": "queries",
        "unit": "s",
        "better": "lower",
        "rate_unit": "queries/s",
        "status": "ok",
        "points": [point(x, value) for x, value in times.items()],
    } | fields


def run(label, *measured, **fields):
    return {"schema": "trivet-bench", "version": 1, "label": label, "series": measured} | fields


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def all(self, tag=None, kind=None):
        found = []
        for child in self.children:
            if isinstance(child, Element):
                kinds = child.attributes.get("class", "").split()
                if tag in (None, child.tag) and kind in (None, *kinds):
                    found.append(child)
                found += child.all(tag, kind)
        return found

    @property
    def raw_text(self):
        return "".join(each if isinstance(each, str) else each.raw_text for each in self.children)

    @property
    def text(self):
        return " ".join(self.raw_text.split())

    @property
    def rows(self):
        return [[cell.text for cell in row.children] for row in self.all("tr")]


class Page(HTMLParser):
    """Insists that every element is closed, in order."""

    def __init__(self, text):
        super().__init__()
        self.root = Element("", [])
        self.open = [self.root]
        self.feed(text)
        assert self.open == [self.root]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, attrs)
        self.open[-1].children.append(element)
        if tag != "meta":
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)

    @property
    def findings(self):
        items = self.root.all("ul", "findings")[0].all("li")
        return {item.all("span")[0].text: item.all("small")[0].text for item in items}

    def section(self, title):
        found, inside = Element("", []), False
        for child in self.root.all("main")[0].children:
            if isinstance(child, Element) and child.tag == "h2":
                inside = child.text == title
            elif inside:
                found.children.append(child)
        return found
