import os
import subprocess
import sys

import pytest
from matplotlib import pyplot

from modelcmp.errors import InputError
from modelcmp.plots.canvas import Canvas, save_figure, svg_of


def plot():
    return Canvas(width=2).axes().plot([1, 2], "o-")[0].axes


def test_svg_is_the_same_in_another_process_with_no_display():
    script = (
        "from modelcmp.plots.canvas import Canvas, svg_of;"
        "print(svg_of(Canvas(width=2).axes().plot([1, 2], 'o-')[0].axes), end='')"
    )
    unset = {"DISPLAY", "WAYLAND_DISPLAY", "MPLBACKEND"}
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    other = subprocess.check_output([sys.executable, "-Xutf8", "-c", script], env=environment)
    assert svg_of(plot()).splitlines() == other.decode().splitlines()
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize(
    ("name", "start"), [("a.pdf", b"%PDF"), ("a.b.PNG", b"\x89PNG"), ("a.svg", b"<?xml")]
)
def test_the_suffix_names_the_format(tmp_path, name, start):
    save_figure(plot(), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize(
    ("name", "cause"), [("a.docx", "format"), ("a", "format"), ("absent/a.pdf", "folder")]
)
def test_a_bad_path_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        save_figure(plot(), tmp_path / name)
    assert list(tmp_path.iterdir()) == []
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize("save", [save_figure, lambda ax, path: ax.figure.savefig(path)])
def test_a_pdf_has_no_type_3_font(tmp_path, save):
    save(plot(), tmp_path / "a.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    assert b"/FontFile2" in content
    assert b"/Type3" not in content


def test_a_failed_save_leaves_the_earlier_figure_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("no space")

    monkeypatch.setenv("HOME", str(tmp_path))
    save_figure(plot(), "~/a.svg")
    earlier = (tmp_path / "a.svg").read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        save_figure(Canvas(width=None).axes(), "~/a.svg")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]
