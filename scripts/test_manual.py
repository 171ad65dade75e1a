#!/usr/bin/env python3
"""Checks that `manual.py` finds an example that is wrong or that nothing runs."""

import subprocess
import sys
import tempfile
from pathlib import Path

BAD_BLOCKS = {
    "text\n12": "prints something else",
    "text excerpt\n2": "prints something else",
    "sql\nselect nothing": "the status is 64",
    "sh fails\ntrue": "the status is 0",
    "python\nprint(1)": "nothing runs this block",
    "rust\nfn main() {}": "no doctests",
    "sql file=idle.hql\nselect 1": "nothing uses idle.hql",
    "sh by=scripts/fuzz.sh\ntrue": "runs no examples",
    "sh by=.ci/run\ncargo bench": "does not run",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.md")
        for block, complaint in BAD_BLOCKS.items():
            page.write_text(f"```sql\nselect 1\n```\n```{block}\n```\n")
            command = [sys.executable, str(Path(__file__).with_name("manual.py")), str(page), *sys.argv[1:]]
            ran = subprocess.run(command, capture_output=True, text=True)
            if ran.returncode == 0 or complaint not in ran.stderr:
                sys.exit(f"manual.py does not say `{complaint}` of:\n{block}")


if __name__ == "__main__":
    main()
