import errno
import os
import stat

import pytest

from modelcmp import InputError
from modelcmp.files import check_output_path, expanded, replacing


def test_home_is_spelled_out(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert expanded("~/a.csv") == tmp_path / "a.csv"
    assert expanded("~no such user.csv").name == "~no such user.csv"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("missing/a.csv", "does not exist"), (".", "is a folder"), ("a" * 300, "too long")],
    ids=["missing folder", "folder", "long name"],
)
def test_a_path_that_cannot_be_written_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        check_output_path(tmp_path / name)


def test_a_read_only_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / "a.csv").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anything
    with pytest.raises(InputError, match="read-only"):
        check_output_path(tmp_path / "a.csv")


def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path):
    target = tmp_path / "a.csv"
    target.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(target) as draft:
        draft.write_text("ne")
        raise OSError("full")
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_full_disk_is_reported_with_the_name_of_the_file(tmp_path):
    with (
        pytest.raises(OSError, match=r"Make room.*a\.csv") as caught,
        replacing(tmp_path / "a.csv"),
    ):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert caught.value.errno == errno.ENOSPC


def test_another_failure_of_the_draft_does_not_ask_for_room(tmp_path):
    with (
        pytest.raises(PermissionError, match=r"\)\. Choose another place.*a\.csv"),
        replacing(tmp_path / "a.csv") as draft,
    ):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), draft)


def test_the_failure_of_another_file_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"font\.ttf"), replacing(tmp_path / "a.pdf"):
        (tmp_path / "font.ttf").read_bytes()


def test_links_and_permissions_survive(tmp_path):
    target, link = tmp_path / "a.csv", tmp_path / "link.csv"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    with replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with replacing(tmp_path / "pipe") as draft:
        assert draft == tmp_path / "pipe"
    assert (tmp_path / "pipe").is_fifo()
