"""A grid as LaTeX that needs only the booktabs package."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from itertools import chain, groupby

from modelcmp.errors import InputError, check_count, warn
from modelcmp.tables.grid import SIGNS, Cell, Grid, Row, one_line, split_code
from modelcmp.tables.latex_text import beyond_pdflatex, latex_text
from modelcmp.wording import listed

# What a page holds, as characters across and rows down: in the normal type, and in small type.
_NORMAL_WIDTH, _NORMAL_ROWS = 68, 35
_SMALL_WIDTH, _SMALL_ROWS = 108, 54
# LaTeX holds only so many floats that wait for a page.
_FLOATS_AT_ONCE = 12
_END = r"\endgroup"

Spell = Callable[[str], str]


def to_latex(
    *grids: Grid,
    caption: str | None = None,
    label: str | None = None,
    sd: bool = True,
    split: bool | int = True,
    escape: bool = True,
) -> str:
    """Each grid as a `tabular` and a footnote. A large grid is set in small type.

    Text in a script that pdflatex lacks gives a warning.

    Parameters
    ----------
    *grids
        The table, and any that continue it.
    caption
        With a caption or a label, the result is a `table` float. Each further part of a cut table
        is a float of its own, marked as continued. With neither, there is no float.
    label
        The key for `\\ref`, such as "tab:results". It is checked, and never escaped.
    sd
        Whether to show the spreads.
    split
        True cuts a table that no page could hold into several tabulars, each with the header and
        the row names. False gives one tabular. A number is the most columns of values in one.
    escape
        False takes the caption and the user's names (`Grid.names`) for LaTeX, in the footnote too.
        All other text is escaped.
    """
    _check_options(caption, label, split)
    typeset = [
        _parts(grid if sd else grid.without_spreads(), caption, split, escape) for grid in grids
    ]
    if caption is None and label is None:
        lines = [line for opening, parts in typeset for line in chain(opening, *parts, [_END])]
    else:
        title = latex_text(caption or "") if escape else caption or ""
        groups = [[*opening, *part, _END] for opening, parts in typeset for part in parts]
        lines = _floats(groups, title, label)
    return "\n".join([r"% Needs \usepackage{booktabs}.", *lines, ""])


def _parts(
    grid: Grid, caption: str | None, split: bool | int, escape: bool
) -> tuple[list[str], list[list[str]]]:
    """The lines that open the grid's group, and those of each tabular. The last has the notes."""
    raw = set() if escape else {one_line(name) for name in grid.users_names} - {""}
    _warn_of_scripts(grid, raw, caption if caption and escape else "")
    spell = _sparing(raw)
    widths = grid.column_widths()
    *earlier, last = _row_blocks(grid.body) if split else [grid.body]
    parts = [
        _tabular(grid, rows, columns, spell)
        for columns in _column_blocks(grid, widths, split)
        for rows in [*([body] for body in earlier), [last, grid.footer]]
    ]
    notes = [*map(spell, grid.key("Bold")), *(_note(note, spell) for note in grid.notes)]
    if notes:
        parts[-1] += [r"\footnotesize\raggedright", *notes, r"\par"]
    opening = [r"\par\begingroup\centering"]
    if sum(widths) > _NORMAL_WIDTH or len(grid.rows) > _NORMAL_ROWS:
        opening.append(r"\footnotesize\setlength{\tabcolsep}{0.8em}")
    return opening, parts


def _check_options(caption: object, label: object, split: object) -> None:
    if not isinstance(caption, str | None):
        raise InputError(f"`caption=` must be text; got {caption!r}.")
    if label is not None and not (
        isinstance(label, str) and re.fullmatch(r"[\w:./+-]+( [\w:./+-]+)*", label, re.ASCII)
    ):
        raise InputError(
            f"`label=` is {label!r}, which LaTeX may not take as a key. "
            "Use the letters a to z, digits and : . _ - + /, as in tab:results."
        )
    if not isinstance(split, bool):
        check_count("split", split)


def _warn_of_scripts(grid: Grid, raw: Collection[str], caption: str) -> None:
    texts = [*grid.header, *(cell.text for row in grid.rows for cell in row), caption]
    texts += [*(title for title, _ in grid.spans), *grid.legend.values(), *grid.notes]
    escaped = (text for text in dict.fromkeys(texts) if text not in raw)
    if foreign := [repr(text) for text in escaped if beyond_pdflatex(text)]:
        warn(
            f"pdflatex lacks characters of {listed(foreign, 3)} and will print their code points. "
            "Rename, or compile with XeLaTeX or LuaLaTeX and a font that has them."
        )


def _sparing(names: Collection[str]) -> Spell:
    """A function that escapes text, except for these names wherever they stand in it."""
    special = [name for name in names if latex_text(name) != name]
    if not special:
        return latex_text
    longest_first = "|".join(map(re.escape, sorted(special, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)({longest_first})(?!\w)")

    def spell(text: str) -> str:
        # The braces end a name's last command, and keep a declaration such as \bf to the name.
        return "".join(
            f"{{{piece}}}" if index % 2 else latex_text(piece)
            for index, piece in enumerate(pattern.split(one_line(text)))
        )

    return spell


def _floats(parts: list[list[str]], caption: str, label: str | None) -> list[str]:
    lines = []
    for index, part in enumerate(parts):
        if index == 0:  # A label needs a caption, even an empty one, for its number.
            heading = [rf"\caption{{{caption}}}", *([rf"\label{{{label}}}"] if label else [])]
        else:
            heading = [r"\centerline{\tablename~\thetable{} (continued)}"]
        if index and index % _FLOATS_AT_ONCE == 0:
            lines.append(r"\clearpage")
        lines += [r"\begin{table}[htbp]", *heading, r"\smallskip", *part, r"\end{table}"]
    return lines


def _column_blocks(grid: Grid, widths: Sequence[float], split: bool | int) -> list[list[int]]:
    """Runs of columns, each led by the text columns. A span is cut only if it must be."""
    lead, values = list(range(grid.text_columns)), range(grid.text_columns, len(widths))
    if not split:
        return [[*lead, *values]]

    def fits(columns: list[int]) -> bool:
        if split is True:
            return sum(widths[column] for column in [*lead, *columns]) <= _SMALL_WIDTH
        return len(columns) <= split

    blocks: list[list[int]] = [[]]
    for group in [columns for _, columns in grid.groups] or [values]:
        for column in group:
            joining = group if column == group[0] else [column]
            if blocks[-1] and not fits([*blocks[-1], *joining]):
                blocks.append([])
            blocks[-1].append(column)
    return [[*lead, *block] for block in blocks]


def _row_blocks(rows: Sequence[Row]) -> list[Sequence[Row]]:
    """Runs of rows, of about equal length, that fit down a page."""
    if len(rows) <= _SMALL_ROWS:
        return [rows]
    length = math.ceil(len(rows) / math.ceil(len(rows) / _SMALL_ROWS))
    return [rows[start : start + length] for start in range(0, len(rows), length)]


def _tabular(grid: Grid, parts: list[Sequence[Row]], columns: list[int], spell: Spell) -> list[str]:
    sides = "".join("l" if column < grid.text_columns else "r" for column in columns)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    if grid.spans:
        lines += _titles(grid, columns, spell)
    lines.append(" & ".join(spell(grid.header[column]) for column in columns) + r" \\")
    for rows in filter(None, parts):
        lines.append(r"\midrule")
        lines += [" & ".join(_cell(row[i], spell) for i in columns) + r" \\" for row in rows]
    return [*lines, r"\bottomrule", r"\end{tabular}\par\medskip"]


def _titles(grid: Grid, columns: list[int], spell: Spell) -> list[str]:
    """The row of the spans that these columns belong to, and a rule under each."""
    span_of = {column: index for index, (_, group) in enumerate(grid.groups) for column in group}
    cells, rules, end = [""] * grid.text_columns, "", grid.text_columns
    for index, run in groupby(columns[grid.text_columns :], span_of.__getitem__):
        count = len(list(run))
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{spell(grid.spans[index][0])}}}")
        rules += rf"\cmidrule(lr){{{end + 1}-{end + count}}}"
        end += count
    return [" & ".join(cells) + r" \\", rules]


def _cell(cell: Cell, spell: Spell) -> str:
    with_minus = re.sub(r"(^|(?<= to ))-(?=([\d.]+(e[-+]?\d+)?|∞|inf)( ±| to |$))", "−", cell.value)
    value = spell(with_minus).replace(r" $\pm$ ", r"\,$\pm$\,") if cell.text else "--"
    if cell.bold:
        value = rf"\textbf{{{value}}}"
    # The mark hangs in the gap between columns, so that the digits of a column line up.
    return (
        rf"{value}\rlap{{\textsuperscript{{{latex_text(SIGNS[cell.mark])}}}}}"
        if cell.mark
        else value
    )


def _note(note: str, spell: Spell) -> str:
    return "".join(
        rf"\texttt{{{latex_text(text)}}}" if code else spell(text)
        for text, code in split_code(note)
    )
