#!/usr/bin/env python3
"""Usage: flags_test.py HETERO_BENCH

hetero_bench as a user of Google Benchmark would call it.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HETERO_BENCH = sys.argv[1]
TWO_PRODUCTS = "--types f64 --shapes 40,50 --contenders cpu,cpu-1"
NAMES = [f"f64 {n}x{n}x{n}/{who}/process_time/real_time" for n in (40, 50) for who in ("cpu", "cpu-1")]


def bench(arguments, status=0, **variables):
    if "min_time" not in arguments:
        arguments += " --seconds 0"
    finished = subprocess.run(
        [HETERO_BENCH, *arguments.split()],
        env=os.environ | {"HETERO_OPTIONS": "timeout=3600"} | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished


def turns_in(document):
    return [run for run in json.loads(document)["benchmarks"] if run["run_type"] == "iteration"]


def turns(arguments, **variables):
    return turns_in(bench(arguments + " --benchmark_format=json", **variables).stdout)


class Flags(unittest.TestCase):
    def test_each_case_has_one_name_and_its_rounds_are_repetitions(self):
        for flag in "--rounds 4", "--benchmark_repetitions=4":
            found = {
                (run["family_index"], run["name"], run["repetition_index"])
                for run in turns(f"{TWO_PRODUCTS} {flag}")
            }
            self.assertEqual(
                found, {(case, name, turn) for case, name in enumerate(NAMES) for turn in range(4)}
            )

    def test_the_rate_is_that_of_real_time(self):
        (run,) = turns("--types f64 --shapes 200 --contenders cpu --rounds 1 --benchmark_min_time=0.2s")
        self.assertEqual(run["time_unit"], "ms")
        # Google Benchmark goes on until that time has passed.
        self.assertGreaterEqual(run["real_time"] * run["iterations"], 200)
        self.assertLessEqual(run["GFLOP/s"], 1.001 * 16 / run["real_time"])

    def test_csv(self):
        rows = csv.DictReader(bench(f"{TWO_PRODUCTS} --rounds 1 --benchmark_format=csv").stdout.splitlines())
        self.assertCountEqual([row["name"] for row in rows], NAMES)

    def test_the_file_has_every_turn_that_the_filter_lets_through(self):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "turns.json")
            shown = bench(f"{TWO_PRODUCTS} --benchmark_filter=40/cpu-1 --benchmark_out={file}")
            self.assertEqual([run["name"] for run in turns_in(file.read_text())], [NAMES[1]] * 3)
            self.assertIn("spread", shown.stdout)
            self.assertEqual(shown.stderr, "")
            shown = bench(f"{TWO_PRODUCTS} --benchmark_display_aggregates_only", BENCHMARK_OUT=str(file))
            self.assertEqual(len(turns_in(file.read_text())), 12)
            self.assertIn("real_time_median", shown.stdout)
            self.assertNotIn("real_time ", shown.stdout)
            bench(f"{TWO_PRODUCTS} --benchmark_filter=nothing --benchmark_out={file}", status=2)
            self.assertEqual(len(turns_in(file.read_text())), 12)

    def test_listing_and_the_unit(self):
        self.assertEqual(bench(f"{TWO_PRODUCTS} --benchmark_list_tests").stdout.splitlines(), NAMES)
        self.assertIn(" us ", bench(f"{TWO_PRODUCTS} --benchmark_time_unit=us").stdout)

    def test_any_ratio_runs_for_products_and_routines(self):
        runs = turns("--types f64 --shapes 400 --routines gemm,lu --contenders split=0.25,sides --rounds 1")
        shares = {tuple(run["name"].split("/")[:2]): run["share"] for run in runs}
        self.assertAlmostEqual(shares["f64 400x400x400", "split=0.25"], 0.25, delta=0.01)
        lu = [shares["f64 lu 400x400x400", f"split={ratio}"] for ratio in (0, 0.25, 1)]
        self.assertTrue(0 == lu[0] < lu[1] <= 0.26 and lu[2] > 0.99, lu)

    def test_what_is_left_out_is_named(self):
        said = bench("--types f64 --shapes 50 --routines lu --contenders cpu,kept").stderr
        self.assertIn("left out of f64 lu 50x50x50: kept cannot", said)
        said = bench("--types f64 --shapes 50,500 --contenders cpu --cpu-limit 0.1").stderr
        self.assertIn("left out of f64 500x500x500: cpu would leave the CPU more", said)

    def test_bad_requests_fail(self):
        for arguments, words in {
            "--benchmark_filter=nothing": "Failed to match",
            "--benchmark_format=xml": "xml",
            "--benchmark_fromat=json": "unrecognized",
            "--benchmark_min_time=soon": "soon",
            "--benchmark_min_time=-1": "no number of seconds",
            "--benchmark_time_unit=days": "days",
            "--benchmark_out=/no/such/folder": "cannot write",
            "--contenders split=2": "split",
            "--routines lu --contenders pinned": "nothing was run",
        }.items():
            self.assertIn(words, bench("--types f64 --shapes 8 " + arguments, status=2).stderr)

    @unittest.skipUnless("avx2" in Path("/proc/cpuinfo").read_text(), "it needs AVX2")
    def test_old_kernels_of_the_peer_are_pointed_out(self):
        shown = bench("--shapes 8 --contenders openblas", OPENBLAS_CORETYPE="Nehalem").stdout
        self.assertIn("Nehalem kernels, which are OLDER", shown)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
