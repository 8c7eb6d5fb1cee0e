import re
from pathlib import Path

PAGE = (Path(__file__).parent.parent / "docs" / "library.md").read_text(encoding="utf-8")


def test_the_documented_examples_run_and_their_assertions_hold(cli):
    *examples, exported = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert len(examples) == 4
    exec(compile("\n".join(examples), "library.md", "exec"), {})
    assert cli(*re.search(r"After `zerocoach (.*?)`", PAGE)[1].split()).status == 0
    exec(compile(exported, "library.md", "exec"), {})
