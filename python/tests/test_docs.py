"""Runs the `sh` and `python` blocks of the README and the docs, with the installed wheel.

A page's blocks run in order in a scratch copy of the repository's root, so each may use the files of those before it.
Its Python blocks also share their variables. `stand_ins.sh` says what becomes of lines that build, install or test.
"""

import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from conftest import ENVIRONMENT, ROOT

FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("data/**/*.md")]
STAND_INS = Path(__file__).with_name("stand_ins.sh").read_text()


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_page(page, tmp_path, monkeypatch):
    for folder in ["data", "tests/golden", "examples", "python/examples"]:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / ".ci").mkdir()
    for script in (ROOT / ".ci").iterdir():
        (tmp_path / ".ci" / script.name).symlink_to(shutil.which("true"))
    monkeypatch.chdir(tmp_path)

    text, variables = page.read_text(encoding="utf-8"), {}
    for block in FENCE.finditer(text):
        language, code, line = block[2], textwrap.dedent(block[3]), text.count("\n", 0, block.start(3))
        assert language not in ("bash", "shell", "console", "py"), f"{page}:{line}: mark it sh, python or text"
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), variables)
        elif language == "sh":
            shell = ["bash", "-euo", "pipefail", "-c", STAND_INS + code]
            environment = {**ENVIRONMENT, "HOME": str(tmp_path)}
            done = subprocess.run(shell, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            assert done.returncode == 0, f"{page}:{line}\n{code}\n{done.stderr}"
