import re
from html.parser import HTMLParser

from modelcmp.plots.canvas import Canvas, svg_of
from modelcmp.tables.html import Section, render_page


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


def test_all_text_stays_text(grid_of_names):
    name = '"><b>{{ 1 + 1 }} & co'
    section = Section(
        name, name, (name,), (grid_of_names(name),), (("<svg></svg>", name),), (name,)
    )
    page = Parsed(render_page(name, [section]))
    assert "b" not in page.tags
    assert page.texts.count(name) == 8  # Title twice, heading, lead, paragraph, item, two cells.
    assert ("aria-label", name) in page.attributes


def test_figures_keep_their_ids_apart_and_request_nothing():
    figure = (svg_of(Canvas(width=2).axes().plot([1, 2], "o-")[0].axes), "a line")
    page = render_page(
        "Report", [Section("A", figures=(figure,) * 2), Section("B", figures=(figure,))]
    )
    ids = [value for name, value in Parsed(page).attributes if name == "id"]
    assert len(ids) == len(set(ids))
    drawings = re.findall(r"<svg.*?</svg>", page, flags=re.DOTALL)
    assert len(drawings) == 3
    for drawing in drawings:
        targets = set(re.findall(r'(?:href="|url\()#([^")]+)', drawing))
        assert targets and targets <= set(re.findall(r' id="([^"]+)', drawing))
    assert not re.search(r"https?:|<script|<link|src=|<\?xml", page)


def test_empty_parts_are_left_out():
    tags = Parsed(render_page("Report", [Section("Only a heading")])).tags
    assert tags[tags.index("section") :] == ["section", "h2"]
