"""Reads columns of numbers strictly: whatever is in doubt is an error with its row and column."""

from collections.abc import Sequence

import numpy as np

from modelcmp.readers.files.cells import Cells
from modelcmp.readers.files.notation import Kind


def holds_scores(table: Cells, column: int) -> bool:
    """Whether a column is meant as numbers, though it may be empty or have words among them."""
    numbers = table.numbers(column)
    return numbers.n_words - numbers.n_marked <= 4 * (numbers.n_numbers + numbers.n_marked)


def holds_text(table: Cells, column: int) -> bool:
    """Whether a column is mostly words."""
    numbers = table.numbers(column)
    return numbers.n_words > numbers.n_numbers


def read_values(
    table: Cells, columns: Sequence[int], *, scales: np.ndarray | None = None
) -> np.ndarray:
    """The numbers of some columns, a row of the result for each.

    `scales` numbers the cells so that those of one metric, which share a scale, are equal.
    """
    values = np.array([table.numbers(column).values for column in columns])
    kinds = np.array([table.numbers(column).kinds for column in columns])

    def refuse(flawed: np.ndarray, problem: str) -> None:
        if flawed.any():
            row, at = np.argwhere(flawed.T)[0]
            text = table.texts(columns[at])[row][:60]
            is_throughout = (flawed[at] | (kinds[at] == Kind.MISSING)).all()
            if is_throughout and not flawed.any(axis=1).all():
                name = table.names[columns[at]]
                problem += f' If the column holds no scores, leave it out with `drop=["{name}"]`.'
            raise table.error(row, columns[at], f"{text!r} {problem}")

    gap = "leave the cell empty if the value is missing."
    refuse(kinds == Kind.WORD, f"is text, not a number. Correct it, or {gap}")
    refuse(
        kinds == Kind.MARKED,
        "is text, for the marks or the unit around its number. Remove them; write a negative "
        "number as -1.5.",
    )
    refuse(np.isinf(values), f"is infinite. Give a finite number, or {gap}")
    refuse(
        kinds == Kind.AMBIGUOUS,
        "is ambiguous: its mark may be a decimal mark or may separate thousands. Write the "
        "numbers without thousands separators and with a decimal point.",
    )
    if (is_percent := kinds == Kind.PERCENT).any():
        scales = np.broadcast_to(0 if scales is None else scales, values.shape)
        is_large = (kinds == Kind.NUMBER) & (np.abs(values) > 1)
        refuse(
            is_percent & np.isin(scales, scales[is_large]),
            "has a percent sign, but numbers above 1 beside it have none. Give it to all or none.",
        )
    return values
