#!/usr/bin/env python3
"""Usage: compile_kernels.py nvidia|ptxas|amd|cpu KERNEL_VARIANTS

Compiles each kernel that the library may choose, for devices that are not here. Nothing is run.
"""

import json
import os
import re
import shutil
import subprocess
import sys

CLANG = "clang-15"  # libclc's bitcode, which holds OpenCL's built-in functions, is tied to this version
LIBCLC = "/usr/lib/clc"
NVIDIA_CAPABILITIES = 75, 80, 86, 89, 90, 100, 120
AMD_CHIPS = "gfx906", "gfx90a", "gfx1030", "gfx1100"
CPU_VECTOR_BYTES = {"x86-64": 16, "haswell": 32, "skylake-avx512": 64}

assemblies = {}


def skip(reason):
    print("skipped:", reason)
    sys.exit(77)


def variants(kind, local_bytes, largest_group, vector_bytes=16, capability=0, *, dense=True):
    """Each different (name, source, options). The dense kernels take longest, and are alike on every chip."""
    device = map(str, (kind, local_bytes, largest_group, vector_bytes, capability))
    listed = json.loads(subprocess.check_output([sys.argv[2], *device]))
    listed = [each for each in listed if dense or each["name"] != "dense"]
    return list(dict.fromkeys((each["name"], each["source"], each["options"]) for each in listed))


def assembly(source, options, *flags):
    def clang(*stage):
        command = [CLANG, "-xcl", "-cl-std=CL1.2", "-O3", "-w", *flags, *options.split(), *stage, "-", "-o-"]
        return subprocess.check_output(command, input=source, text=True)

    # Most chips' options come to the same program.
    program = clang("-E", "-P"), flags
    if program not in assemblies:
        assemblies[program] = clang("-S")
    kernels = re.findall(r"^kernel .*void (\w+)\(", source, re.MULTILINE)
    assert kernels and all(kernel in assemblies[program] for kernel in kernels), options
    return assemblies[program]


def with_libclc(triple):
    return "-target", triple, "-Xclang", "-mlink-builtin-bitcode", "-Xclang", f"{LIBCLC}/{triple}.bc"


def nvidia_kernels(capability):
    """Each (name, options, PTX). Clang passes inline PTX through, so its own architecture does not matter."""
    flags = *with_libclc("nvptx64--nvidiacl"), "-march=sm_75", "-fasm"
    listed = variants("gpu", 48 << 10, 1024, capability=capability, dense=capability in (75, 120))
    kernels = [(name, options, assembly(source, options, *flags)) for name, source, options in listed]
    assert all(("mma.sync" in ptx) == (name == "matrix-unit") for name, _, ptx in kernels)
    assert any(name == "matrix-unit" for name, _, _ in kernels)
    return kernels


def compile_nvidia():
    for capability in NVIDIA_CAPABILITIES:
        print(f"sm_{capability}: {len(nvidia_kernels(capability))} kernels compile to PTX")


def ptxas(ptx, architecture="sm_75"):
    command = ["ptxas", "-arch", architecture, "/dev/stdin", "-o", os.devnull]
    return subprocess.run(command, input=ptx, text=True, capture_output=True, check=False)


def compile_ptxas():
    if not shutil.which("ptxas"):
        skip("ptxas, from the CUDA toolkit, is not installed")
    known = subprocess.check_output(["ptxas", "--help"], text=True)
    version = re.search(r"current version is '(.+)'", ptxas(".version 99.0\n.target sm_75\n").stderr)[1]
    for capability in NVIDIA_CAPABILITIES:
        # Only the chip's own target, which exists from sm_90, grants more than 48 KiB of static local memory.
        architecture = f"sm_{capability}" + ("a" if capability >= 90 else "")
        if f"'{architecture}'" not in known:
            print(f"{architecture}: left out, since this ptxas is older")
            continue
        built, too_large = [], []
        for name, options, ptx in nvidia_kernels(capability):
            header = f".version {version}\n.target {architecture}"
            finished = ptxas(re.sub(r"\.version .*\n\.target sm_75", header, ptx), architecture)
            errors = finished.stderr.splitlines()
            if capability < 90 and len(errors) == 1 and "too much shared data" in errors[0]:
                too_large.append(name)
            else:
                assert finished.returncode == 0, f"{architecture} {options}\n{finished.stderr}"
                built.append(name)
        # The library then takes the next variant.
        assert set(too_large) <= set(built)
        print(f"{architecture}: {len(built)} kernels assemble, and {len(too_large)} need more than 48 KiB")


def compile_all(target, listed, *flags):
    assert listed
    for _, source, options in listed:
        assembly(source, options, *flags)
    print(f"{target}: {len(listed)} kernels compile")


def compile_amd():
    for chip in AMD_CHIPS:
        flags = *with_libclc("amdgcn--amdhsa"), f"-mcpu={chip}", "-nogpulib"
        compile_all(chip, variants("gpu", 64 << 10, 256, dense=chip in ("gfx906", "gfx1100")), *flags)


def compile_cpu():
    for chip, vector_bytes in CPU_VECTOR_BYTES.items():
        flags = "-target", "x86_64-linux-gnu", f"-march={chip}"
        compile_all(chip, variants("cpu", 32 << 10, 4096, vector_bytes), *flags)


if __name__ == "__main__":
    if not shutil.which(CLANG) or not os.path.isdir(LIBCLC):
        skip(f"{CLANG} or its libclc is not installed")
    {"nvidia": compile_nvidia, "ptxas": compile_ptxas, "amd": compile_amd, "cpu": compile_cpu}[sys.argv[1]]()
