#!/usr/bin/env python3
"""Usage: run_driver.py intel|pocl|mesa FOLDER HETERO_GEMM DENSE_TEST FAULTS_TEST EXAMPLE...

Splits products, factorisations and the job examples between the CPU and the driver unpacked in FOLDER.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

DRIVER, FOLDER, HETERO_GEMM, DENSE_TEST, FAULTS_TEST, *EXAMPLES = sys.argv[1:]
PLATFORM = {"intel": "Intel(R) OpenCL", "pocl": "Portable Computing Language", "mesa": "rusticl"}[DRIVER]
# Mesa 22.3 gives wrong numbers for some kernels. That must end as a reported failure and a right result.
MAY_COMPUTE_WRONGLY = DRIVER == "mesa"
SHAPES = (
    "--size 512",
    "-m 301 -n 517 -k 1031 --trans-a --alpha 2 --beta -1",
    "-m 67 -n 33 -k 19 --trans-b",
)


def driver_variables():
    if DRIVER == "mesa":
        (library,) = Path(FOLDER).glob("usr/lib/*/libRusticlOpenCL.so.1")
        return {"OCL_ICD_VENDORS": str(library), "RUSTICL_ENABLE": "llvmpipe"}
    # Intel's runtime needs its own, newer oneTBB.
    libraries = {"LD_LIBRARY_PATH": f"{FOLDER}/lib"} if DRIVER == "intel" else {}
    return {"OCL_ICD_VENDORS": f"{FOLDER}/etc/OpenCL/vendors", **libraries}


class DriverTest(unittest.TestCase):
    def setUp(self):
        self.cache = tempfile.TemporaryDirectory()
        self.addCleanup(self.cache.cleanup)
        (self.device,) = json.loads(self.output_of(HETERO_GEMM, "--list-devices", "--json").stdout)["devices"]
        self.assertEqual(self.device["platform"], PLATFORM)

    def output_of(self, *command, options="", **more):
        options = f"timeout=3600 {options}"  # on a busy machine, a build may take any time
        variables = {**driver_variables(), "XDG_CACHE_HOME": self.cache.name, "HETERO_OPTIONS": options}
        finished = subprocess.run(
            command, env=os.environ | variables | more, capture_output=True, text=True, check=False
        )
        self.assertEqual(finished.returncode, 0, finished.stdout + finished.stderr)
        return finished

    def verified_runs(self, element, shape):
        arguments = f"--type {element} {shape} --devices all --split 0.5 --repeat 2 --verify --json".split()
        result = json.loads(self.output_of(HETERO_GEMM, *arguments).stdout)
        self.assertIs(result["verified"], True)
        return result["runs"]

    def check_split(self, element, shape):
        for run in self.verified_runs(element, shape):
            _, device = run["workers"]
            print(element, shape, {key: device[key] for key in ("kernel", "share", "idle_reason", "failure")})
            if element in ("f64", "c128") and not self.device["has_fp64"]:
                self.assertIn("double precision", device["idle_reason"])
            elif not (MAY_COMPUTE_WRONGLY and device["failure"]):
                self.assertIsNone(device["failure"])
                self.assertAlmostEqual(device["share"], 0.5, delta=0.02)

    def test_splits_are_verified(self):
        for element in "f32", "f64", "c64", "c128":
            for shape in SHAPES:
                with self.subTest(element=element, shape=shape):
                    self.check_split(element, shape)

    def test_the_first_choice_of_kernel_works_or_its_failure_is_reported(self):
        kernel = self.verified_runs("f32", "--size 512")[-1]["workers"][1]["kernel"]
        if MAY_COMPUTE_WRONGLY and kernel != "vector":
            findings = self.output_of(HETERO_GEMM, "--doctor").stdout
            self.assertIn("f32, vector kernel: it failed its self-test", findings)
        else:
            self.assertEqual(kernel, "vector")

    def test_level_3_and_the_factorisations_are_right(self):
        finished = self.output_of(
            DENSE_TEST,
            "--gtest_filter=Level3/0.*:Factor/0.*:Qr/0.HasLapacks*:Ldl/0.Solves*:Spectral/0.*IsStable*",
        )
        self.assertRegex(finished.stdout, r"PASSED  \] [1-9]")

    @unittest.skipUnless(DRIVER == "intel", "only Intel's runtime stands in for integrated graphics")
    def test_shared_memory_is_mapped_and_not_copied(self):
        (icd,) = Path(FOLDER).glob("etc/OpenCL/vendors/*.icd")
        library = icd.read_text().strip()
        finished = self.output_of(FAULTS_TEST, "--gtest_filter=SharedMemory.*", MOCK_REAL_DRIVER=library)
        self.assertRegex(finished.stdout, r"PASSED  \] [1-9]")

    @unittest.skipUnless(DRIVER == "intel", "only Intel's runtime has sub-groups of 32")
    def test_simulated_matrix_units_are_right(self):
        (icd,) = Path(FOLDER).glob("etc/OpenCL/vendors/*.icd")
        library = icd.read_text().strip()
        finished = self.output_of(FAULTS_TEST, "--gtest_filter=SimulatedUnits.*", MOCK_REAL_DRIVER=library)
        self.assertRegex(finished.stdout, r"PASSED  \] [1-9]")

    def test_the_job_examples_are_right(self):
        for example in EXAMPLES:
            with self.subTest(example=Path(example).name):
                finished = self.output_of(example, options="devices=all split=0.5 log=calls")
                self.assertIn(": 0 wrong", finished.stdout)
                shares = re.findall(re.escape(self.device["name"]) + " (.*)", finished.stderr)
                self.assertEqual(set(shares), {"50.0%"}, finished.stderr)


if __name__ == "__main__":
    if not Path(FOLDER, "unpacked").exists():
        print(f"skipped: {DRIVER} is not unpacked in {FOLDER}")
        sys.exit(77)
    unittest.main(argv=sys.argv[:1], verbosity=2)
