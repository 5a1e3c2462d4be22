"""A grid as LaTeX that needs only the booktabs package, fitted to a width.

Lengths are in points. Text is measured as Computer Modern, which is wider than Times.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from modelcmp.errors import InputError, check_count, check_width, warn
from modelcmp.tables.grid import MISSING, SIGNS, Cell, Grid, Row, even_runs
from modelcmp.tables.latex_text import beyond_pdflatex, latex_text
from modelcmp.wording import listed, one_line, powers_of_ten, typeset_pvalues

_PAGE_HEIGHT = 540
_WIDEST_COLUMN = 4  # Of a page with two columns, in inches.
_NARROWEST_HEADER = 44  # A header of values is not broken into lines shorter than this.
_FLOATS_AT_ONCE = 12  # LaTeX holds only so many floats that wait for a page.

# The widths of characters in ems, at 10 points; the smaller sizes are drawn wider.
_CLASSES = {
    "il.,:;'![]": 0.28, "fj- ": 0.34, "Irst()": 0.39, "cez": 0.45, "ago0123456789/*–": 0.5,
    "bdhknpquvxyJS": 0.56, "BEFLPZ": 0.7, "m%M": 0.9, "W": 1.03,
}  # fmt: skip
_EMS = {character: em for characters, em in _CLASSES.items() for character in characters}
_STRETCH = {9: 1.03, 8: 1.065, 7: 1.14, 6: 1.225, 5: 1.365}
_BOLD = 1.16

Spell = Callable[[str], str]
_Part = tuple[list[str], float]  # The lines of a tabular, and its height.


@dataclass(frozen=True)
class _Style:
    size: int
    small_size: int  # Of the spreads and the details.
    gap: float  # Between columns.
    breaks_lines: bool = True


# From the roomiest to the tightest.
_STYLES = (
    _Style(9, 9, 14, breaks_lines=False),
    _Style(9, 7, 10, breaks_lines=False),
    _Style(8, 6, 9, breaks_lines=False),
    _Style(8, 6, 9),
    _Style(7, 6, 8),
    _Style(7, 5, 7),
)


def to_latex(
    *grids: Grid,
    caption: str | None = None,
    label: str | None = None,
    width: float | None = None,
    split: bool | int = True,
    escape: bool = True,
    note: bool | str = True,
) -> str:
    """Each grid as a `tabular` and a footnote. `Comparison.to_latex` describes the keywords."""
    _check_options(caption, label, split, note)
    inches = 6.5 if width is None else check_width(width)
    spell = _speller(grids, escape, [text for text in (caption, note) if isinstance(text, str)])
    own_text = spell if escape else str
    parts: list[_Part] = []
    for grid in grids:
        parts += _tabulars(grid, 72.27 * inches, split, spell)
        footnote = spell(typeset_pvalues(" ".join(grid.footnote()))) if note is True else ""
        if isinstance(note, str) and grid is grids[-1]:
            footnote = own_text(note)
        if footnote:
            parts[-1][0].append(rf"{{\footnotesize\raggedright {footnote}\par}}\medskip")
    lines = [line for part, _ in parts for line in part]
    if caption is not None or label is not None:
        # In a document with one column, table* is an ordinary float.
        kind = "table*" if width is not None and width > _WIDEST_COLUMN else "table"
        lines = list(_floats(parts, kind, own_text(caption or ""), label))
    return "\n".join([r"% Needs \usepackage{booktabs}.", *lines, ""])


def _check_options(caption: object, label: object, split: object, note: object) -> None:
    if not isinstance(caption, str | None):
        raise InputError(f"`caption=` must be text; got {caption!r}.")
    if not isinstance(note, str | bool):
        raise InputError(f"`note=` must be True, False or the text of a footnote; got {note!r}.")
    if label is not None and not (
        isinstance(label, str) and re.fullmatch(r"[\w:./+-]+( [\w:./+-]+)*", label, re.ASCII)
    ):
        raise InputError(
            f"`label=` is {label!r}, which LaTeX may not take as a key. "
            "Use the letters a to z, digits and : . _ - + /, as in tab:results."
        )
    if not isinstance(split, bool):
        check_count("split", split)


def _speller(grids: Collection[Grid], escape: bool, texts: list[str]) -> Spell:
    """A function that escapes text. Unless `escape`, it spares the user's names within it."""
    names = {one_line(name) for grid in grids for name in grid.names}
    if escape:
        if foreign := [repr(text) for text in (*sorted(names), *texts) if beyond_pdflatex(text)]:
            warn(
                f"pdflatex lacks characters of {listed(foreign, 3)} and will print their code "
                "points. Rename, or compile with XeLaTeX or LuaLaTeX and a font that has them."
            )
        return latex_text
    special = sorted((name for name in names if latex_text(name) != name), key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, special)) or '(?!)'})(?!\w)")

    def spell(text: str) -> str:
        # The braces end a name's last command, and keep a declaration such as \bf to the name.
        pieces = enumerate(pattern.split(one_line(text)))
        return "".join(f"{{{piece}}}" if i % 2 else latex_text(piece) for i, piece in pieces)

    return spell


def _floats(parts: list[_Part], kind: str, caption: str, label: str | None) -> Iterator[str]:
    """As many parts in each float as a page holds."""
    yield from (rf"\begin{{{kind}}}[htbp]", rf"\caption{{{caption}}}")
    yield rf"\label{{{label}}}\smallskip" if label else r"\smallskip"
    used, count = 0.0, 1
    for lines, height in parts:
        if used and used + height > _PAGE_HEIGHT:
            yield rf"\end{{{kind}}}" + (r"\clearpage" if count % _FLOATS_AT_ONCE == 0 else "")
            yield rf"\begin{{{kind}}}[htbp]"
            yield r"\centerline{\tablename~\thetable{} (continued)}\smallskip"
            used, count = 0.0, count + 1
        used += height
        yield from lines
    yield rf"\end{{{kind}}}"


def _tabulars(grid: Grid, width: float, split: bool | int, spell: Spell) -> list[_Part]:
    """The parts, in the roomiest style that needs the fewest parts."""
    plans = [_plan(grid, style, width, split, spell) for style in _STYLES]
    style, parts, _ = min(plans, key=lambda plan: (len(plan[1]), plan[2]))
    return [(_tabular(part, style), _height(part.rows, style) + 35) for part in parts]


def _plan(
    grid: Grid, style: _Style, width: float, split: bool | int, spell: Spell
) -> tuple[_Style, list[Grid], float]:
    """The style, the typeset parts, and by how much the widest is too wide."""
    grid, widths = _typeset(grid, style, width, spell)

    def excess(columns: list[int]) -> float:
        return max(sum(widths[column] for column in columns) - width, 0)

    def is_allowed(columns: list[int]) -> bool:
        return not excess(columns) if split is True else len(columns) - grid.text_columns <= split

    blocks = grid.cut(is_allowed) if split else [list(range(len(widths)))]
    n_pages = math.ceil(_height(grid.body, style) / _PAGE_HEIGHT) if split else 1
    parts = []
    for block in map(grid.only, blocks):
        *earlier, last = even_runs(block.body, max(n_pages, 1))
        parts += [replace(block, body=tuple(rows), footer=()) for rows in earlier]
        parts.append(replace(block, body=tuple(last)))
    return style, parts, max(map(excess, blocks))


def _height(rows: Sequence[Row], style: _Style) -> float:
    n_lines = 0
    for row in rows:
        for texts in ([cell.text for cell in row], [cell.detail for cell in row]):
            if any(texts):
                n_lines += 1 + max(text.count(r"\\") for text in texts)
    return 1.2 * style.size * n_lines


def _tabular(grid: Grid, style: _Style) -> list[str]:
    """A typeset grid, centred."""
    sides = "l" * grid.text_columns + "r" * (len(grid.header) - grid.text_columns)
    gap = rf"\setlength{{\tabcolsep}}{{{style.gap / 2:g}pt}}"
    lines = [rf"\par{{\centering\frenchspacing{_font(style.size)}{gap}"]
    if any(cell.spread for row in grid.rows for cell in row):
        lines.append(rf"\def\sd#1{{{{{_font(style.small_size)}\,$\pm$#1}}}}")
    lines += [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    if grid.titles:
        spans = [rf"\multicolumn{{{len(group)}}}{{c}}{{{title}}}" for title, group in grid.groups]
        lines.append(" & ".join([""] * grid.text_columns + spans) + r" \\")
        lines += [rf"\cmidrule(lr){{{group[0] + 1}-{group[-1] + 1}}}" for _, group in grid.groups]
    lines.append(" & ".join(grid.header) + r" \\")
    for rows in filter(None, (grid.body, grid.footer)):
        lines.append(r"\midrule")
        for row in rows:
            lines.append(" & ".join(cell.text for cell in row) + r" \\")
            if any(cell.detail for cell in row):
                lines.append(" & ".join(cell.detail for cell in row) + r" \\[2pt]")
    return [*lines, r"\bottomrule", r"\end{tabular}\par}\medskip"]


def _typeset(grid: Grid, style: _Style, width: float, spell: Spell) -> tuple[Grid, list[float]]:
    """The grid with LaTeX for each text and detail, and the width of each column with its gap."""
    typeset = [_column(grid, index, style, width, spell) for index in range(len(grid.header))]
    header, columns, widths = map(list, zip(*typeset, strict=True))
    for title, group in grid.groups:
        lacking = _width(title, style.size) + style.gap - sum(widths[i] for i in group)
        widths[group[-1]] += max(lacking, 0)
    rows, n_body = tuple(zip(*columns, strict=True)), len(grid.body)
    grid = replace(grid, header=tuple(header), titles=tuple(map(spell, grid.titles)))
    return replace(grid, body=rows[:n_body], footer=rows[n_body:]), widths


def _column(
    grid: Grid, index: int, style: _Style, table_width: float, spell: Spell
) -> tuple[str, list[Cell], float]:
    """One column's header and cells as LaTeX, and its width with its gap."""
    cells = [row[index] for row in grid.rows]
    if index < grid.text_columns:
        side, room = "l", 0.35 * table_width
        texts = [_stacked(cell.text, style, room, side, spell) for cell in cells]
    else:
        texts = [_value(cell, style) for cell in cells]
        side, room = "r", max([_NARROWEST_HEADER, *(width for _, width in texts)])
    header, widest = _stacked(grid.header[index], style, room, side, spell)
    typeset, small = [], replace(style, size=style.small_size)
    for cell, (text, width) in zip(cells, texts, strict=True):
        detail, detail_width = _stacked(_number(cell.detail), small, room, side, latex_text)
        typeset.append(replace(cell, text=text, detail=detail and f"{_font(small.size)} {detail}"))
        widest = max(widest, width, detail_width)
    return header, typeset, widest + style.gap


def _value(cell: Cell, style: _Style) -> tuple[str, float]:
    """A number with its spread and its mark, and their width."""
    text = _number(cell.text) or MISSING
    latex, width = latex_text(text), _width(text, style.size)
    if cell.bold:
        latex, width = rf"\textbf{{{latex}}}", _BOLD * width
    if cell.text and (spread := _number(cell.spread)):
        latex += rf"\sd{{{latex_text(spread)}}}"
        width += _width(f".±{spread}", style.small_size)
    if cell.mark:  # It hangs in the gap between columns, so that the digits of a column line up.
        latex += rf"\rlap{{\textsuperscript{{{latex_text(SIGNS[cell.mark])}}}}}"
    return latex, width


def _number(text: str) -> str:
    return powers_of_ten(re.sub(r"(?<![\w.])-(?=\d|inf)", "−", text))


def _stacked(text: str, style: _Style, room: float, side: str, spell: Spell) -> tuple[str, float]:
    """The text, broken between words or at punctuation and capitals to fit, and its width."""
    size = style.size
    if spell(text) != latex_text(text):  # The user's own LaTeX, whose commands take no room.
        return spell(text), _width(re.sub(r"\\[a-zA-Z]+|[{}$^_]", "", text), size) + size
    lines = [""]
    for piece in re.split(r"(?<=[ _/=-])(?<!, )(?![ \d])|(?<=[a-z])(?=[A-Z(])", one_line(text)):
        if style.breaks_lines and lines[-1] and _width((lines[-1] + piece).rstrip(), size) > room:
            lines.append("")
        lines[-1] += piece
    latex = r"\\".join(latex_text(line.strip()) for line in lines)
    width = max(_width(line.strip(), size) for line in lines)
    return (rf"\shortstack[{side}]{{{latex}}}" if len(lines) > 1 else latex), width


def _width(text: str, size: int) -> float:
    return size * _STRETCH[size] * sum(_EMS.get(character, 0.78) for character in text)


def _font(size: int) -> str:
    return rf"\fontsize{{{size}}}{{{1.2 * size:g}}}\selectfont"
