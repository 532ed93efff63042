"""Checks the score of judge_node_cases.py, and that exactly the listed cases fail.

Usage: check_node_cases.py NODE_CASES
"""

import re
import subprocess
import sys
from pathlib import Path

from node_cases import FAILURES, known_failures
from programs import program

LEAST_SCORE = 2205


def main(cases: str) -> int:
    judge = [sys.executable, str(Path(__file__).with_name("judge_node_cases.py"))]
    done = subprocess.run([*judge, program("onnxdsl"), cases], stdout=subprocess.PIPE, text=True)
    score = re.search(r"^node tests: (\d+)/\d+$", done.stdout, re.MULTILINE)
    if score is None:
        sys.exit(f"the judge gave no score:\n{done.stdout}")
    failures = dict(re.findall(r"^(test_\S+): (.*)$", done.stdout, re.MULTILINE))
    known = known_failures()
    problems = [f"{name}: {why}" for name, why in failures.items() if name not in known]
    problems += [f"{name} does not fail; take it out of {FAILURES.name}" for name in sorted(known - failures.keys())]
    if int(score[1]) < LEAST_SCORE:
        problems.append(f"the score is under {LEAST_SCORE}")
    print(*problems, score[0], sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
