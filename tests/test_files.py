import os
import subprocess
import sys
from pathlib import Path

import pytest

from regselect import RegselectError, files


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("data.csv").write_text("data")


def contents():
    return {path.name: path.read_text() for path in Path().iterdir()}


SPELLINGS = ["data.csv", "./data.csv", "~/data.csv", "folder/../data.csv", "soft.csv", "hard.csv", "here/data.csv"]


@pytest.mark.parametrize("source", SPELLINGS)
def test_an_input_is_known_by_any_spelling_or_link(source):
    Path("folder").mkdir()
    Path("soft.csv").symlink_to("data.csv")
    Path("here").symlink_to(".")
    os.link("data.csv", "hard.csv")
    for target in SPELLINGS:
        with pytest.raises(RegselectError, match="also an input"):
            files.write(target, "new", ".csv", [source])
    assert Path("data.csv").read_text() == "data"


def test_an_input_is_known_by_its_descriptor():
    with open("data.csv") as file, pytest.raises(RegselectError, match="also an input"):
        files.write("data.csv", "new", ".csv", [file.fileno()])


@pytest.mark.parametrize("target", ["data.csv", "parts/new.csv", "elsewhere/new.csv"])
def test_all_that_a_folder_links_to_is_input(target):
    for folder in "parts", "elsewhere":
        Path(folder).mkdir()
    for name, to in {"1.csv": "../data.csv", "year=2020": "../elsewhere", "loop": "."}.items():
        Path("parts", name).symlink_to(to)
    with pytest.raises(RegselectError, match="input"):
        files.write(target, "new", ".csv", ["~/parts"])
    assert files.write("beside.csv", "new", ".csv", ["~/parts"]).read_text() == "new"


@pytest.mark.parametrize("name", ["out.xlsx", "out.DOCX", "out.csv.gz", "out.htm", "out.tsv"])
def test_the_extension_of_another_format_is_refused(name):
    with pytest.raises(RegselectError, match=r"Name it 'out.*\.csv'"):
        files.write(name, "new", ".csv")


@pytest.mark.parametrize("name", ["out", "out.CSV", "out.txt", "out.2024", "1", "x" * 250])
def test_any_other_name_will_do(name):
    assert files.write(name, "größe", ".csv").read_bytes() == "größe".encode()


@pytest.mark.parametrize("path", [None, 3, "", ".", "new/", "no/out.csv", "a\0b", "x" * 300, "data.csv/out"])
def test_what_is_no_path_of_a_file(path):
    with pytest.raises(RegselectError):
        files.write(path, "new", ".csv")
    assert contents() == {"data.csv": "data"}


def test_a_rewritten_file_keeps_its_permissions_and_links():
    Path("data.csv").chmod(0o600)
    Path("link").symlink_to("data.csv")
    files.write("link", [b"n", b"ew"], ".csv")
    assert (Path("data.csv").read_text(), Path("data.csv").stat().st_mode & 0o777) == ("new", 0o600)


def test_a_full_disk_replaces_no_file():
    def parts():
        yield b"half"
        raise OSError(28, "No space left on device")

    both = {Path("data.csv"): "new", Path("second"): parts()}
    with pytest.raises(RegselectError, match="'second': No space left"), files.writing(both):
        pass
    assert contents() == {"data.csv": "data"}


def test_files_are_restored_if_a_later_one_is_locked(monkeypatch):
    def replace(source, target, replace=os.replace):
        if target.name == "locked":
            raise PermissionError(13, "Permission denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace)
    three = dict.fromkeys(map(Path, ["data.csv", "fresh", "locked"]), "new")
    with pytest.raises(RegselectError, match="'locked': Permission denied"), files.writing(three):
        pass
    assert contents() == {"data.csv": "data"}


def test_files_are_written_although_the_reader_of_a_pipe_has_gone():
    with pytest.raises(BrokenPipeError), files.writing({Path("data.csv"): "new"}):
        raise BrokenPipeError
    assert contents() == {"data.csv": "new"}


@pytest.mark.skipif(not os.path.exists("/dev/fd"), reason="no /dev/fd")
def test_a_stream_that_is_appended_to_a_log():
    script = "from regselect.files import write; print('a'); write('/dev/stdout', 'b', ''); write('/dev/fd/3', 'c', '')"
    subprocess.run(["sh", "-c", '"$0" -c "$1" >> data.csv 3>> data.csv', sys.executable, script], check=True)
    assert contents() == {"data.csv": "dataa\nbc"}
