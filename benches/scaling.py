"""Time each subcommand on 2,000 and on 20,000 nodes, and print the ratios.

Usage: scaling.py PROGRAM [NAME...]     (PROGRAM is any build of onnxdsl; a NAME is a kind of model or a subcommand)
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
from timing import duration

SIZES = 2_000, 20_000
ROUNDS = 9
# Each runs in a model's folder, and must end with this status.
COMMANDS = {
    "show model.onnx": 0,
    "show model.onnxtxt": 0,
    "show model.onnx --brief": 0,
    "show model.onnx --json": 0,
    "check model.onnx": 0,
    "run model.onnx --inputs test_data_set_0": 0,
    "test .": 0,
    "convert model.onnx --opset 17 --out out.onnx": 0,
    "optimize model.onnx --out out.onnx": 0,
    "optimize model.onnx --fuse --out out.onnx": 0,
    "edit model.onnx --output _999 --rename _9=z --out out.onnx": 0,
    "edit model.onnx --shape _0=n --out out.onnx": 0,
    "weights model.onnx --out out.npz": 0,
    "rewrite model.onnx --find sum.onnxtxt --replace difference.onnxtxt --out out.onnx": 0,
    "quantize model.onnx --to f16 --out out.onnx": 0,
    "quantize model.onnx --to f16 --samples . --out out.onnx": 0,
    "compare model.onnx model.onnx": 0,
    "diff model.onnx model.onnx": 0,
    "diff model.onnx changed.onnx": 1,
    "draw model.onnx --out out.svg": 0,
    "draw model.onnx --out out.dot": 0,
    "to-rust model.onnx --out out.rs": 0,
}
# The seconds at each size, by command and kind of model.
Times = dict[str, dict[str, tuple[float, float]]]


def chain(nodes: list[str]) -> str:
    """A model in which node k makes _{k + 1}. Exporters too name values by mere numbers."""
    body = "\n".join(f"_{k + 1} = {node}" for k, node in enumerate(nodes))
    header = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'
    return f"{header} main (float[4] _0, bool c) => (float[4] _{len(nodes)}) {{\n{body}\n}}\n"


def ifs(count: int) -> str:
    def branch(name: str, op: str, k: int) -> str:
        return f"{name}_branch = {name} () => (float[4] _{k}_{name}) {{ _{k}_{name} = {op} (_{k}, _0) }}"

    return chain([f"If (c) <{branch('then', 'Add', k)}, {branch('else', 'Sub', k)}>" for k in range(count)])


def fan(count: int) -> str:
    """Every node reads the input."""
    return chain([f"Add (_{k}, _0)" for k in range(count)])


def skips(count: int) -> str:
    """As in a U-Net, the second half reads the values of the first, last to first."""
    return chain([f"Sin (_{k})" if k < count // 2 else f"Add (_{k}, _{count - 1 - k})" for k in range(count)])


def functions(count: int) -> str:
    header = '<domain: "local", opset_import: ["": 21]>'
    bodies = (f"k = Constant <value_float = {k}.5> () y = Add (x, k)" for k in range(count))
    definitions = (f"{header} f{k} (x) => (y) {{ {body} }}\n" for k, body in enumerate(bodies))
    return chain([f"local.f{k} (_{k})" for k in range(count)]) + "".join(definitions)


KINDS: list[Callable[[int], str]] = [ifs, fan, skips, functions]


def write_case(program: Path, text: str, folder: Path) -> Path:
    """A case in ONNX's test layout, with the model's text and a model that differs in one node."""
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    (folder / "model.onnxtxt").write_text(text)
    rule = '<ir_version: 10, opset_import: ["": 21]> g (float[] a, float[] b) => (float[] y)'
    (folder / "sum.onnxtxt").write_text(f"{rule} {{ y = Add (a, b) }}")
    (folder / "difference.onnxtxt").write_text(f"{rule} {{ n = Neg (b) y = Sub (a, n) }}")
    model = onnx.parser.parse_model(text)
    onnx.save(model, folder / "model.onnx")
    # A new node renumbers those after it, which is the most work for a diff.
    middle = len(model.graph.node) // 2
    model.graph.node[middle].output[0] = "early"
    model.graph.node.insert(middle + 1, onnx.helper.make_node("Add", ["early", "_0"], [f"_{middle + 1}"]))
    onnx.save(model, folder / "changed.onnx")
    for k, array in enumerate((np.ones(4, np.float32), np.array(True))):
        onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"input_{k}.pb")
    subprocess.run([program, "run", "model.onnx", "--inputs", data, "--outputs", data], cwd=folder, check=True)
    return folder


def cpu_seconds(program: Path, command: str, folder: Path) -> float:
    """Unlike the time on the clock, this leaves out waiting for the disk."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = [str(program), *command.split()]
    done = subprocess.run(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != COMMANDS[command]:
        sys.exit(f"`{command}` ended with {done.returncode} on {folder.name}: {done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_commands(program: Path, folder: Path, names: Sequence[str] = ()) -> Times:
    kinds = [kind for kind in KINDS if kind.__name__ in names] or KINDS
    commands = [command for command in COMMANDS if command.split()[0] in names] or list(COMMANDS)
    times: Times = {command: {} for command in commands}
    for kind in kinds:
        cases = [write_case(program, kind(size), folder / f"{kind.__name__}_{size}") for size in SIZES]
        for command, row in times.items():
            # The sizes take turns, so that a slow spell of the machine meets both.
            rounds = [[cpu_seconds(program, command, case) for case in cases] for _ in range(ROUNDS)]
            few, many = map(min, zip(*rounds, strict=True))
            row[kind.__name__] = few, many
    return times


def print_table(times: Times) -> None:
    kinds = next(iter(times.values()))
    print(f"| Command | {' | '.join(kinds)} |\n|---{'|---' * len(kinds)}|")
    for command, row in times.items():
        cells = (f"{many / few:.1f} ({duration(few)}; {duration(many)})" for few, many in row.values())
        print(f"| `{command}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    known = {kind.__name__ for kind in KINDS} | {command.split()[0] for command in COMMANDS}
    if len(sys.argv) < 2 or not known.issuperset(sys.argv[2:]):
        sys.exit(f"{__doc__}Names: {', '.join(sorted(known))}")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(time_commands(Path(sys.argv[1]).resolve(), Path(scratch), sys.argv[2:]))
