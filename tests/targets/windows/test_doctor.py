"""hetero_gemm --doctor, with drivers and GPUs that the tests put into Wine's registry."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wine import NO_OPENCL, WINDOWS, windows_path, wine

VENDORS = r"SOFTWARE\Khronos\OpenCL\Vendors"
SYSTEM = r"SYSTEM\CurrentControlSet"
DISPLAY_CLASS = "{4d36e968-e325-11ce-bfc1-08002be10318}"


@contextmanager
def registered(key: str, values: dict[str, int | str | list[str]]) -> Iterator[None]:
    try:
        for name, value in values.items():
            kind = {int: "REG_DWORD", str: "REG_SZ", list: "REG_MULTI_SZ"}[type(value)]
            data = value[0] if isinstance(value, list) else str(value)
            wine("reg", "add", rf"HKLM\{key}", "/v", name, "/t", kind, "/d", data, "/f")
        yield
    finally:
        wine("reg", "delete", rf"HKLM\{key}", "/f")


def findings(gemm: Path, status: int, *arguments: str, **variables: str) -> str:
    """On one line, so that a phrase is found wherever the text was wrapped."""
    finished = wine(gemm, "--doctor", *(arguments or ["--devices", "none"]), status=status, **variables)
    return " ".join(finished.stdout.decode().split())


def test_it_tests_the_device(gemm: Path) -> None:
    text = findings(gemm, 0, "--devices", "0", "--type", "f32", "--report", "报告.html")
    assert "f32, portable kernel: builds, passes its self-test" in text
    assert "Windows" in Path("报告.html").read_text()


def test_a_missing_driver(gemm: Path) -> None:
    text = findings(gemm, 1, **NO_OPENCL)
    assert "PROBLEM The OpenCL loader, OpenCL.dll, is missing" in text
    assert "The registry names no OpenCL driver" in text
    assert "Install the driver from your GPU's maker" in text


def test_each_registered_driver_is_judged(gemm: Path, tmp_path: Path) -> None:
    library = bytearray((gemm.parent / "libuv.dll").read_bytes())
    machine = library.index(b"PE\0\0") + 4
    library[machine : machine + 2] = b"\x4c\x01"
    Path("旧.dll").write_bytes(library)
    driver = windows_path(WINDOWS / "build/bin/empty_driver.dll")
    other = windows_path(gemm.parent / "libuv.dll")
    with registered(
        VENDORS, {driver: 0, other: 0, windows_path(tmp_path / "旧.dll"): 0, "gone.dll": 0, "off.dll": 1}
    ):
        text = findings(gemm, 1)
    assert "empty_driver.dll, which loads" in text
    assert "libuv.dll, which cannot be loaded: it is not an OpenCL driver" in text
    assert "旧.dll, which is a 32-bit driver. Install the 64-bit driver" in text
    assert "gone.dll, which cannot be loaded" in text
    assert "off.dll, but turns it off" in text


def test_a_driver_for_32_bit_programs_alone(gemm: Path) -> None:
    with registered(VENDORS.replace("Khronos", r"WOW6432Node\Khronos"), {"amdocl.dll": 0}):
        assert "Only a 32-bit driver is registered: amdocl.dll. Install the 64-bit" in findings(gemm, 1)


def test_a_gpu_that_opencl_does_not_list(gemm: Path) -> None:
    card = r"PCI\VEN_10DE&DEV_2684"
    driver = rf"{DISPLAY_CLASS}\0042"
    with registered(
        rf"{SYSTEM}\Enum\{card}\0", {"ClassGUID": DISPLAY_CLASS, "HardwareID": [card], "Driver": driver}
    ):
        assert "The NVIDIA GPU has no driver from its maker. Install NVIDIA's" in findings(gemm, 1)
        with registered(
            rf"{SYSTEM}\Control\Class\{driver}", {"DriverDesc": "RTX", "OpenCLDriverName": ["nv.dll"]}
        ):
            text = findings(gemm, 1)
    assert "The driver of RTX names nv.dll, which cannot be loaded" in text
    assert "OpenCL does not list the NVIDIA GPU, RTX" in text


def test_the_watchdog(gemm: Path) -> None:
    assert "ok Windows resets a GPU that one launch holds for 2 s" in findings(gemm, 0)
    with registered(rf"{SYSTEM}\Control\GraphicsDrivers", {"TdrDelay": 1}):
        text = findings(gemm, 0)
    assert "warning Windows resets a GPU that one launch holds for 1 s" in text
    assert "/v TdrDelay /t REG_DWORD /d 10" in text
