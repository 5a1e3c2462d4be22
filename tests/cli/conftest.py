import pytest

from modelcmp.cli import main, messages
from modelcmp.cli.flags import COMMANDS

# A command that reads saved scores may say how to fit them, and one that fits how to read them.
OF_ANOTHER_STEP = {"confirm", "checkpoint", "cv", "design"}


@pytest.fixture(autouse=True)
def keywords_are_flags_of_the_command(monkeypatch):
    """In every test of a command, each keyword that it prints must be one of its own flags."""
    run, as_flag, running, foreign = main._run, messages._as_flag, [], []

    def noting_command(args):
        running[:] = [args.command]
        return run(args)

    def noting_keyword(keyword, value):
        text = as_flag(keyword, value)
        if running and keyword and keyword not in OF_ANOTHER_STEP:
            names = {name for flag in COMMANDS[running[0]].flags for name in flag.names}
            first = text.partition(" ")[0].partition("=")[0]
            if first not in names and first.replace("--no-", "--") not in names:
                foreign.append((*running, keyword, value))
        return text

    monkeypatch.setattr(main, "_run", noting_command)
    monkeypatch.setattr(messages, "_as_flag", noting_keyword)
    yield
    assert not foreign
