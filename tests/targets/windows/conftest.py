import zipfile
from pathlib import Path

import pytest
from wine import WINDOWS


@pytest.fixture(scope="session")
def package(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The zip, unpacked."""
    folder = tmp_path_factory.mktemp("zip") / "程序 文件"
    zipfile.ZipFile(next(WINDOWS.glob("*.zip"))).extractall(folder)
    return next(folder.iterdir())


@pytest.fixture(scope="session")
def gemm(package: Path) -> Path:
    return package / "bin/hetero_gemm.exe"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
