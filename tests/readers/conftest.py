import pytest

from modelcmp.errors import InputError
from modelcmp.scores.importing import import_file


@pytest.fixture
def write(tmp_path):
    """Write bytes, or text in which " / " ends a line."""

    def write(content, name="results.csv"):
        if isinstance(content, str):
            content = content.replace(" / ", "\n").encode()
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: import_file(write(content), **options)


@pytest.fixture
def refusal():
    """The one-line message with which a call is refused."""

    def refusal(function, *args, **options):
        with pytest.raises(InputError) as caught:
            function(*args, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture
def cells():
    """A record's values by dataset and model, or by other keys."""

    def cells(record, keys=("dataset", "model")):
        return record.frame.set_index(list(keys))["value"].to_dict()

    return cells
