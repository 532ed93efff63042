"""Runs checks that each need a folder, and prints their score."""

import tempfile
from collections.abc import Callable
from pathlib import Path


def tally(what: str, checks: list[Callable[[Path], None]], argument: Callable[[Path], Path] = Path) -> int:
    """Gives the exit status. Each check gets `argument` of an empty folder, and fails by raising."""
    passed = 0
    for check in checks:
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(argument(Path(folder)))
                passed += 1
            except Exception as error:
                print(f"{check.__name__}: {' '.join(str(error).split())[:400]}")
    print(f"{what}: {passed}/{len(checks)}")
    return 0 if passed == len(checks) else 1
