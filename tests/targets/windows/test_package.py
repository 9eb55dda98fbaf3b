"""Programs that are built against the zip, and Python with the wheel."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from wine import NO_OPENCL, ROOT, WINDOWS, wine

HERE = Path(__file__).parent
SPLIT = "devices=0 split=0.5"


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def imported_libraries(program: str | Path) -> list[str]:
    """Those of ours that it loads when it starts."""
    headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "--private-headers", program], text=True)
    return re.findall(r"DLL Name: (.*hetero.*)", headers)


def test_the_dll_has_its_number_so_that_older_programs_do_not_load_it(package: Path) -> None:
    assert [dll.name for dll in package.rglob("*hetero*.dll")] == ["hetero2.dll"]
    assert imported_libraries(package / "bin/hetero_gemm.exe") == ["hetero2.dll"]


def test_a_c_program_for_microsofts_abi(package: Path) -> None:
    compiler = ["clang-15", "--target=x86_64-pc-windows-msvc", "-ffreestanding", "-O2", "-Wall", "-Werror"]
    run(*compiler, "-I", package / "include", "-c", HERE / "hosts/msvc_client.c", "-o", "client.obj")
    Path("ucrt.def").write_text("LIBRARY ucrtbase.dll\nEXPORTS\nputs\nexit\n")
    run("lld-link", "/machine:x64", "/def:ucrt.def", "/implib:ucrt.lib")
    run(
        "lld-link", "/entry:start", "/subsystem:console", "client.obj", "ucrt.lib", package / "lib/hetero.lib"
    )
    assert imported_libraries("client.exe") == ["hetero2.dll"]
    path = str(package / "bin")

    report = json.loads(wine("client.exe", WINEPATH=path, HETERO_OPTIONS=SPLIT).stdout)
    assert report["workers"][1]["share"] == pytest.approx(0.5, abs=0.01)
    assert len(json.loads(wine("client.exe", WINEPATH=path, **NO_OPENCL).stdout)["workers"]) == 1
    refusal = wine("client.exe", status=2, WINEPATH=path, HETERO_OPTIONS=SPLIT, **NO_OPENCL).stdout
    assert b"no OpenCL device was found" in refusal


def test_the_examples_build_with_the_cmake_package(package: Path) -> None:
    toolchain = HERE / "toolchain.cmake"
    run(
        "cmake",
        "-S",
        ROOT / "examples",
        "-G",
        "Ninja",
        "--toolchain",
        toolchain,
        f"-DCMAKE_FIND_ROOT_PATH={package}",
    )
    run("cmake", "--build", ".")
    assert imported_libraries("multiply_cpp.exe") == ["hetero2.dll"]

    def example(name: str, *arguments: str, options: str = "") -> str:
        finished = wine(f"{name}.exe", *arguments, WINEPATH=str(package / "bin"), HETERO_OPTIONS=options)
        return (finished.stdout + finished.stderr).decode()

    assert "C(0, 0) = 6000," in example("multiply_cpp")
    assert "C = [58 64; 139 154]" in example("multiply_c")
    assert "C ranges from 3000 to 3000" in example("multiply_eigen")
    assert re.search(r"residual .*e-1[5-9]", example("solve_eigen", "300", options=SPLIT))
    for job in "vector_add", "reduce", "particles", "transpose", "mandelbrot":
        output = example(job, options=SPLIT + " log=calls")
        assert f"{job}: 0 wrong" in output
        assert "; CPU 50.0%; " in output


def test_a_plug_in_is_freed_and_exits_with_workers_alive(package: Path) -> None:
    programs = WINDOWS / "build/bin"
    for name in "plug_in_host.exe", "plug_in.dll":
        Path(name).write_bytes((programs / name).read_bytes())
    assert wine("plug_in_host.exe", "plug_in.dll", WINEPATH=str(package / "bin")).stdout == b"1 2 3 4 "


LINUX_ONLY = {
    "test_restore_undoes_it_all": "it counts on the redirected BLAS",
    "test_small_calls_are_left_and_others_are_weighed": "it counts on the redirected BLAS",
    "test_an_unknown_numpy_keeps_its_loops": "it counts on the redirected BLAS",
    "test_a_thread_limit_holds": "threadpoolctl's limit is read through the redirected BLAS",
    "test_forked_and_spawned_children_multiply": "there is no fork",
    "test_with_no_driver_it_uses_the_cpu_and_says_what_to_install": "it hides the drivers in Linux's way",
}


@pytest.fixture(scope="module")
def with_the_wheel(tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    """The environment in which Python for Windows has it."""
    folder = tmp_path_factory.mktemp("wheel")
    options = ["--quiet", "--no-deps", "--no-index", "--platform", "win_amd64", "--python-version", "3.11"]
    run(sys.executable, "-m", "pip", "install", *options, "--target", folder, next(WINDOWS.glob("*.whl")))
    # NumPy needs functions that Wine's own C library lacks.
    return {"PYTHONPATH": str(folder), "WINEDLLOVERRIDES": os.environ["WINEDLLOVERRIDES"] + ";ucrtbase=n,b"}


def test_the_wheel_passes_the_packages_tests(with_the_wheel: dict[str, str]) -> None:
    arguments = [
        "-q",
        "-p",
        "no:cacheprovider",
        "--ignore",
        ROOT / "tests/python/wheel",
        ROOT / "tests/python",
    ]
    others = " and ".join(f"not {name}" for name in LINUX_ONLY)
    finished = wine(WINDOWS / "conda/python.exe", "-m", "pytest", *arguments, "-k", others, **with_the_wheel)
    assert re.search(rf"\d+ passed, (\d+ skipped, )?{len(LINUX_ONLY)} deselected", finished.stdout.decode())


@pytest.mark.parametrize("name", LINUX_ONLY)
def test_the_wheel_leaves_out(name: str) -> None:
    pytest.skip(f"{name}: {LINUX_ONLY[name]}")


def test_the_wheel_without_opencl(with_the_wheel: dict[str, str]) -> None:
    program = "import hetero; assert hetero.devices() == [] and hetero.inv([[4.0]]) == 0.25; hetero.doctor()"
    with_the_wheel = with_the_wheel | {"WINEDLLOVERRIDES": with_the_wheel["WINEDLLOVERRIDES"] + ";opencl="}
    assert (
        b"OpenCL.dll, is missing"
        in wine(WINDOWS / "conda/python.exe", "-c", program, **with_the_wheel).stdout
    )


def test_the_wheels_command_gives_the_programs_status(with_the_wheel: dict[str, str]) -> None:
    command = ["-c", "from hetero._command import main; main()", "--size", "-3"]
    assert b"whole number" in wine(WINDOWS / "conda/python.exe", *command, status=2, **with_the_wheel).stderr
