"""Checks that the kernels give the same bits with AVX2 and AVX-512 as without, in an optimised build.

Usage: judge_vectors.py
"""

import subprocess
import sys

from programs import RELEASE, program

if __name__ == "__main__":
    sys.exit(subprocess.call([program("vector_paths", RELEASE)]))
