from pathlib import Path
from zipfile import ZipFile

from hatchling.build import build_wheel

PROJECT = Path(__file__).parent.parent


def test_wheel_holds_every_file_of_the_package(tmp_path, monkeypatch):
    monkeypatch.chdir(PROJECT)
    source = {
        path.relative_to("src").as_posix()
        for path in Path("src/wakeful").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == source
    assert {"wakeful/py.typed", "wakeful/store/migrations/0001_initial.sql"} <= packed
