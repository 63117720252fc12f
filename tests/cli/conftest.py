import shlex
from pathlib import Path

import pytest

import regselect as rs
from regselect.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line at home, among the bundled data sets, and returns its output or its error."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in rs.datasets.NAMES:
        Path(f"{name}.csv").write_text(rs.datasets.csv_text(name))

    def run(line, status=0):
        try:
            assert main(shlex.split(line)) == status
        except SystemExit as stop:
            assert stop.code == status
        out, err = capsys.readouterr()
        assert not (status and out)
        return err if status else out

    return run
