import sys
from types import SimpleNamespace

import pytest

from cbir.app.cli import main


@pytest.fixture
def cbir(monkeypatch, capfdbinary):
    """Runs the command in this process."""

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["cbir", *map(str, arguments)])
        capfdbinary.readouterr()
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = (text.decode(errors="surrogateescape") for text in capfdbinary.readouterr())
        assert (exit.value.code or 0) == code, err
        return SimpleNamespace(out=out, err=err)

    return run
