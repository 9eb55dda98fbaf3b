#!/usr/bin/env python3
"""Usage: manual_test.py SOURCE BUILD PYTHON [unittest's arguments]

Checks the manual's links, and runs its examples against an installed copy.
"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE, BUILD, PYTHON = map(Path, sys.argv[1:4])
USERS_PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]
PAGES = [*USERS_PAGES, SOURCE / "CHANGELOG.md", *sorted(SOURCE.glob("docs/internals/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# One is a table, and the other translates the README.
WITHOUT_EXAMPLE = {"routines.md", "quick-start.zh.md"}


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page, text):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", text)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


def run_examples(text, environment):
    """Returns the number of blocks that it ran."""
    ran, printed = 0, ""
    with tempfile.TemporaryDirectory() as folder:
        for language, code in BLOCK.findall(text):
            if named := re.match(r"(?:#|//|!) (\w+\.\w+)\n", code):
                Path(folder, named[1]).write_text(code)
            elif language == "sh":
                finished = subprocess.run(
                    ["bash", "-ec", code],
                    cwd=folder,
                    env=environment,
                    capture_output=True,
                    text=True,
                    check=False,
                )
                printed = finished.stdout + finished.stderr
                assert finished.returncode == 0, code + printed
                ran += 1
            elif language == "output":
                for line in code.splitlines():
                    assert line in printed, f"{line!r} is not in: {printed}"
    return ran


class Links(unittest.TestCase):
    def test_each_leads_somewhere(self):
        broken = [(page.name, link) for page in PAGES for link in broken_links(page, page.read_text())]
        self.assertEqual(broken, [])

    def test_the_checks_find_what_is_wrong(self):
        text = "[a](gone.md) [b](#gone) [c](#limits)"
        self.assertEqual(list(broken_links(SOURCE / "README.md", text)), ["gone.md", "#gone"])
        for example in "```sh\nfalse\n```", "```sh\necho 1\n```\n```output\n2\n```":
            self.assertRaises(AssertionError, run_examples, example, os.environ)


class Examples(unittest.TestCase):
    def test_each_page_has_one_and_all_run(self):
        prefix = Path(self.enterContext(tempfile.TemporaryDirectory()))
        install = ["cmake", "--install", BUILD, "--prefix"]
        subprocess.check_output([*install, prefix])
        subprocess.check_output([*install, prefix / "python", "--component", "python"])
        libraries = next(prefix.glob("lib*/**/pkgconfig")).parent
        environment = os.environ | {
            "PATH": f"{prefix}/bin:{PYTHON.parent}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": str(libraries),
            "PKG_CONFIG_PATH": str(libraries / "pkgconfig"),
            "PYTHONPATH": str(prefix / "python"),
            "XDG_CACHE_HOME": str(prefix / "cache"),
            "HETERO_OPTIONS": "timeout=3600",
        }
        for page in USERS_PAGES:
            with self.subTest(page=page.name):
                self.assertEqual(
                    run_examples(page.read_text(), environment) == 0, page.name in WITHOUT_EXAMPLE
                )


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]])
