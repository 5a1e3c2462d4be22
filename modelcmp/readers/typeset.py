"""The tables in Markdown and LaTeX text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from modelcmp.readers.sheet import Row, Sheet

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_OPTION = r"(?:\[[^\[\]]*\])"
_RULED_LINE = re.compile(r"(?m)^(?=.*[|+])(?=.*[-=])[-=|:+ \t]+$")
_ENVIRONMENT = r"(?:tabular[x*y]?|longtable)"
# A tabular within a cell only breaks the cell's text into lines.
_INNER_TABULAR = re.compile(r"\\begin\{tabular\}\[.\]\{@\{\}.@\{\}\}(.*?)\\end\{tabular\}", re.S)
_TABULAR = re.compile(
    rf"\\begin\{{{_ENVIRONMENT}\}}(?:\s*{_OPTION})?(?:\{{[^{{}}]*(?:width|\d..)\}})?\s*{_GROUP}"
    rf"(.*?)(?:\\end\{{{_ENVIRONMENT}\}}|\Z)",
    re.S,
)
# Commands whose first argument is not text to show.
_UNSHOWN = re.compile(
    r"\\(?:c(?:mid)?rule|cline|hhline|(?:cell|row|text)?color(?:box)?|cite\w*|label|ref|footnote"
    r"|tnote|[hv]?phantom|[hv]space|rotatebox|scalebox|raisebox|parbox|href|noalign|caption)\*?"
    rf"\s*{_OPTION}*(?:\(\w*\))?\s*{_GROUP}"
    rf"|\\(?:(?:top|mid|bottom)rule|addlinespace|makecell|shortstack){_OPTION}?"
    rf"|\\(?:specialrule|rule){_OPTION}?(?:{_GROUP})+"
    r"|\\(?:text(?:tt|sf|up|md|normal)|[hm]box)\b"
)
_CAPTION = re.compile(rf"\\caption\*?{_OPTION}?({_GROUP})")
_SPAN = re.compile(rf"\\multi(column|row)\s*{_OPTION}?\{{(-?\d+)\}}\s*(?:{_GROUP}|\*){_OPTION}?")
# A command without arguments that is a cell's whole text, or that starts a name such as \ours-XL.
_BARE_COMMAND = re.compile(
    r"^((?:\\[a-zA-Z]+|[{$\s])*)\\([a-zA-Z]+)(?:\{\})?(?=[\s}$]*$|-[a-zA-Z]|-\d+[-a-zA-Z])"
)
_LAYOUT_COMMAND = re.compile(
    r"\w*(line|rule|skip|size|series|shape|family|fill?|strut|break|style|space|head|foot)"
    r"|bf|it|em|rm|tiny|small|large|centering|ragged\w+|relax|par|noindent|q?quad|[TB]"
)
# A number in a subscript, or in any command but a font's, as in 91\std{2}, is a spread.
_MARKUP = r"(?:\\[a-zA-Z]+|[{}$_\s])"
_SPREAD = re.compile(rf"^((?:{_MARKUP}|[-+−])*[\d.]*\d)(?=[^\d]*\{{)({_MARKUP}+)(?=[\d.])")
_FONT = re.compile(r"\\(?:(?:text|math)(?:bf|it|rm)|underline|emph|bf|bm|it)\b|[{}$\s]")
# An unknown command before a number may be its sign, unless it only wraps the number.
_BEFORE_NUMBER = re.compile(
    rf"^({_MARKUP}*)\\([a-zA-Z]+(?=(?:\{{\}})?[\s$]*[\d.])|[a-z]*(?:minus|neg)[a-z]*)"
)
_SYMBOLS = {"textless": "<", "textgreater": ">", "textbar": "|", "textminus": "-"}


def markdown_sheets(text: str) -> list[Sheet]:
    """The pipe tables. The caption of each is the line above it, and below the only one."""
    if "|" not in text or not _RULED_LINE.search(text):
        return []
    from markdown_it.rules_block.table import escapedSplit
    from markdown_it.tree import SyntaxTreeNode

    # A table that was printed with ruled lines, as by psql, differs only in how it draws them.
    text = _RULED_LINE.sub(lambda line: line[0].translate(str.maketrans("+=", "|-")), text)
    lines, sheets = text.split("\n"), []
    nodes = SyntaxTreeNode(_markdown().parse(text)).walk()
    for start, end in (spans := [node.map for node in nodes if node.type == "table" and node.map]):
        # The parsed rows would hide the cells beyond the header's last.
        rows = [
            (number, list(map(_markdown_text, escapedSplit(line.strip().removeprefix("|")))))
            for number, line in enumerate(lines[start:end], start + 1)
            if not _RULED_LINE.match(line)
        ]
        caption = list(filter(str.strip, lines[:start]))[-1:]
        caption += list(filter(str.strip, lines[end:]))[:1] if len(spans) == 1 else []
        sheets.append(Sheet(rows, is_typeset=True, caption=tuple(map(_markdown_text, caption))))
    return sheets


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    # A table is read wherever it stands, also if it is indented or in a block of code.
    return MarkdownIt().enable("table").disable(["code", "fence", "html_block", "list"])


def _markdown_text(cell: str) -> str:
    cell = re.sub(r"(?<!\\)\$([^$]+)\$", lambda math: _latex_text(math[0]), cell)
    cell = re.sub(r"(?<=\d)(?:<br ?/?>|<sub>)(?=\d)", "±", cell)  # Not two parts of one number.
    cell = re.sub(r"(?<!\\)<(?:sup>[^<]*</sup|br ?/?|sub)>", " ", cell)
    tokens = _markdown().parseInline(cell)[0].children
    return " ".join("".join(t.content for t in tokens if t.type != "html_inline").split())


def latex_sheets(text: str) -> list[Sheet]:
    """The tabulars, or bare rows. The caption is the float's, or the text below a sole table."""
    if not re.search(rf"\\begin\{{{_ENVIRONMENT}\}}|(?m:^[^,\n]*&.*\\\\\s*$)", text):
        return []
    text = re.sub(r"(?<!\\)((?:\\\\)*)%.*", r"\1", text)
    text = _INNER_TABULAR.sub(lambda inner: inner[1].replace("\\\\", " "), text)
    sheets = []
    for table in (tables := list(_TABULAR.finditer(text))):
        before, after = text[: table.start(1)], text[table.end() :]
        opening, closing = before.rpartition(r"\begin{table")[2], after.partition(r"\end{table")[0]
        captions = _CAPTION.findall(opening + table[1] + closing)
        if len(tables) == 1 and r"\end{document}" not in after:
            captions += _CAPTION.sub("", after).splitlines()
        elif len(captions) > 1:
            captions = []
        rows = _latex_rows(table[1], before.count("\n") + 1)
        sheets.append(Sheet(rows, is_typeset=True, caption=tuple(map(_latex_text, captions))))
    return sheets or [Sheet(_latex_rows(text, 1), is_typeset=True)]


def _latex_rows(body: str, line: int) -> Iterator[Row]:
    """The rows by their line. A cell that spans rows is repeated in each."""
    rows: list[Row] = []
    spans = []
    for row in re.split(r"(?:\\\\|\\tabularnewline)\*?(?:\[[-\d.]+\w\w\])?(?![^{}&]*\})", body):
        line += row.count("\n")
        cells: list[str] = []
        for cell in re.split(r"(?<!\\)&", row):
            counts = {kind: int(count) for kind, count in _SPAN.findall(cell)}
            spans.append((len(rows), len(cells), counts.get("row", 1)))
            cells.append(_latex_text(_SPAN.sub("", cell)))
            cells += [""] * (min(counts.get("column", 1), 99) - 1)
        rows.append((line, cells))
    for at, column, count in spans:
        for _, cells in rows[at + 1 : at + count] if count > 0 else rows[at + count + 1 : at]:
            if column < len(cells) and not cells[column]:
                cells[column] = rows[at][1][column]
    yield from rows


def _own_name(command: re.Match[str]) -> str:
    """A command that the paper defines, such as \\ours, stands for a name: keep its letters."""
    from pylatexenc.latex2text import LatexNodes2Text

    before, name = command.groups()
    if _LAYOUT_COMMAND.fullmatch(name):
        return command[0]
    with suppress(LookupError, AttributeError):
        return command[0] if LatexNodes2Text().latex_to_text(f"\\{name}") else f"{before} {name}"
    return command[0]


def _latex_text(cell: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    cell = _UNSHOWN.sub("", cell).strip()
    cell = re.sub(r"\s*\\(?:times|cdot)\s*10\^\{?([-+]?\d+)\}?", r"e\1", cell)
    cell = re.sub(rf"\\({'|'.join(_SYMBOLS)})(?![a-z])\s*", lambda sign: _SYMBOLS[sign[1]], cell)
    if (two := _SPREAD.match(cell)) and _FONT.sub("", two[2]) and r"\pm" not in two[2]:
        cell = f"{two[1]}±{cell[two.end(1) :]}"
    cell = _BEFORE_NUMBER.sub(_own_name, _BARE_COMMAND.sub(_own_name, cell))
    if re.search(r"[\\{}$~]|--", cell):
        with suppress(LookupError, AttributeError):  # pylatexenc trips over absent arguments.
            cell = LatexNodes2Text().latex_to_text(cell)
    return " ".join(cell.split())
