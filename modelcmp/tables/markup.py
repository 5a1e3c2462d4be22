"""A grid as a fragment of HTML."""

from html import escape

from modelcmp.tables.grid import SIGNS, Cell, Grid, Row, one_line, split_code


def to_html(grid: Grid) -> str:
    """The grid as a table and a footnote, for a notebook or any page; a wide one scrolls."""
    has_marks = any(cell.mark for row in grid.rows for cell in row)
    names = "".join(
        f'<th scope="col" style="text-align:left">{_escape(name)}</th>'
        if column < grid.text_columns
        else f'<th scope="col" style="text-align:right">'
        f"{_escape(name)}{_mark(Cell(name), grid) if has_marks else ''}</th>"
        for column, name in enumerate(grid.header)
    )
    # The "ignore" classes stop a notebook from reading the text between dollars as a formula.
    lines = [
        '<div class="modelcmp-table tex2jax_ignore mathjax_ignore">',
        '<div class="scroll" style="overflow-x:auto">',
        '<table style="white-space:nowrap">',
        f"<thead>{_titles(grid)}<tr>{names}</tr></thead>",
    ]
    for tag, rows in (("tbody", grid.body), ("tfoot", grid.footer)):
        if rows:
            lines += [f"<{tag}>", *(_row(row, grid, has_marks) for row in rows), f"</{tag}>"]
    lines.append("</table></div>")
    if notes := [*map(_escape, grid.key("Bold")), *map(html_sentence, grid.notes)]:
        lines.append(f'<p class="footnote">{" ".join(notes)}</p>')
    return "\n".join([*lines, "</div>\n"])


def html_sentence(sentence: str) -> str:
    """The sentence escaped, with its words in backticks as code."""
    return "".join(
        f"<code>{_escape(text)}</code>" if code else _escape(text)
        for text, code in split_code(sentence)
    )


def _escape(text: str) -> str:
    return escape(one_line(text), quote=False)


def _titles(grid: Grid) -> str:
    if not grid.spans:
        return ""
    # The rule under a title stops short of the next one.
    style = "text-align:center;background:linear-gradient(gray,gray) bottom/94% 1px no-repeat"
    titles = "".join(
        f'<th scope="colgroup" colspan="{count}" style="{style}">{_escape(title)}</th>'
        for title, count in grid.spans
    )
    return f'<tr><th colspan="{grid.text_columns}"></th>{titles}</tr>'


def _row(row: Row, grid: Grid, has_marks: bool) -> str:
    names = "".join(
        f'<th scope="row" style="text-align:left">{_value(cell)}</th>'
        for cell in row[: grid.text_columns]
    )
    values = "".join(
        f'<td style="text-align:right">{_value(cell)}{_mark(cell, grid) if has_marks else ""}</td>'
        for cell in row[grid.text_columns :]
    )
    return f"<tr>{names}{values}</tr>"


def _value(cell: Cell) -> str:
    return f"<strong>{_escape(cell.value)}</strong>" if cell.bold else _escape(cell.value)


def _mark(cell: Cell, grid: Grid) -> str:
    """The cell's mark, or as much empty room, so that the digits of a column line up."""
    room = 'style="display:inline-block;width:1.2em"'
    if not cell.mark:
        return f"<span {room}></span>"
    meaning = escape(grid.legend.get(cell.mark, cell.mark))
    return f'<span class="{cell.mark}" title="{meaning}" {room}>{SIGNS[cell.mark]}</span>'
