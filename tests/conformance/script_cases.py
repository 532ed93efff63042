"""Random function bodies that compile both as a script on tensors and as plain Rust on integers.

A body has the scalars `a`, `b` and `c`, the vector `v` of three or more elements, the sequence `s`
and the input `xs` of any length. `script_driver.rs` defines the helpers that it calls.
"""

from dataclasses import dataclass, replace
from random import Random

SCALARS = ("a", "b", "c")
MAX_DEPTH = 4


@dataclass(frozen=True)
class Frame:
    """A branch or loop round the code that is being written."""

    is_traced: bool
    is_loop: bool = False
    label: str = ""


@dataclass(frozen=True)
class Context:
    frames: tuple[Frame, ...] = ()
    counters: tuple[str, ...] = ()
    host_counters: tuple[str, ...] = ()

    def inside(self, frame: Frame) -> "Context":
        return replace(self, frames=(*self.frames, frame))

    def can_leave(self, depth: int) -> bool:
        """Whether a jump may leave the frames from `depth` on: no tensor may cut a host loop short."""
        left = self.frames[depth:]
        host_loops = [at for at, frame in enumerate(left) if frame.is_loop and not frame.is_traced]
        return not host_loops or not any(frame.is_traced for frame in left[host_loops[0] :])


class Writer:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.constructs_left = random.randint(2, 5)
        self.names = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def variable(self, context: Context) -> str:
        return self.random.choice(SCALARS + context.counters * 2)

    def small(self, context: Context) -> str:
        return self.random.choice(("1", "2", "3", "7") + context.host_counters * 2)

    def value(self, context: Context) -> str:
        x, y, k = self.variable(context), self.variable(context), self.small(context)
        choices = [f"{x}.clone()", f"{x} + {k}", f"wrap({x} * 2 - {y})", f"int({k})", f"v[slot(&{x})]", "length(&v)"]
        return self.random.choices(choices, (3, 3, 3, 2, 1, 1))[0]

    def test(self, context: Context) -> str:
        x = self.variable(context)
        y = self.random.choice([name for name in SCALARS if name != x] + [self.small(context)])
        return self.random.choice((f"{x} < {y}", f"{x} >= {y}", f"{x} & 1 == 0"))

    def condition(self, context: Context) -> str:
        test = self.test(context)
        if self.chance(0.1):
            return f"{test} {self.random.choice(('&&', '||'))} {self.test(context)}"
        if self.chance(0.15):
            return f"{{ {self.statement(context)} {test} }}"
        return test

    def jump(self, context: Context) -> str:
        """Empty if there is nowhere to go."""
        choices = []
        if context.frames and context.can_leave(0):
            choices.append(f"return ({self.value(context)}, v.clone());")
        loops = [(depth, frame) for depth, frame in enumerate(context.frames) if frame.is_loop]
        for depth, frame in loops:
            if frame.label and context.can_leave(depth):
                is_plain = depth == loops[-1][0] and self.chance(0.7)
                choices += [f"{word}{'' if is_plain else ' ' + frame.label};" for word in ("break", "continue")]
        return self.random.choice(choices) if choices else ""

    def simple(self, context: Context) -> str:
        x, y = self.random.sample(SCALARS, 2)
        value, index = self.value(context), self.random.choice(("0", "2", f"slot(&{self.variable(context)})"))
        weighted = {
            f"{x} = {value};": 5,
            f"{x} += {self.small(context)};": 4,
            f"({x}, {y}) = ({y}, {x});": 2,
            f"({x}, {y}) = ({y}.clone(), {value});": 1,
            f"v[{index}] = {value};": 1,
            f"v[{index}] += {self.small(context)};": 1,
            "(v[0], v[1]) = (v[1], v[0]);": 0.5,
            f"v = append(&v, {value});": 1,
            f"s.push({value});": 2,
            f"bump(&mut {x});": 1,
            f"let mut {x} = {value};": 2,
        }
        return self.random.choices(list(weighted), list(weighted.values()))[0]

    def statements(self, context: Context, jumps: float) -> str:
        parts = [self.statement(context) for _ in range(self.random.randint(1, 2))]
        return " ".join([*parts, self.jump(context) if self.chance(jumps) else ""]).strip()

    def statement(self, context: Context) -> str:
        if self.constructs_left <= 0 or len(context.frames) >= MAX_DEPTH or self.chance(0.4):
            return self.simple(context)
        return self.construct(context)

    def construct(self, context: Context) -> str:
        self.constructs_left -= 1
        is_in_loop = any(frame.is_loop for frame in context.frames)
        writers = (self.branch, self.choice, self.shadow, self.for_loop, self.while_loop, self.host_loop)
        return self.random.choices(writers, (9 if is_in_loop else 3, 2, 1, 3, 2, 1))[0](context)

    def branch(self, context: Context) -> str:
        is_traced = not context.host_counters or self.chance(0.5)
        condition = self.condition(context) if is_traced else f"{self.random.choice(context.host_counters)} == 1"
        inner = context.inside(Frame(is_traced))
        text = f"if {condition} {{ {self.statements(inner, 0.55)} }}"
        if self.chance(0.2):
            self.constructs_left -= 1
            return f"{text} else {self.chained(inner)}"
        return f"{text} else {{ {self.statements(inner, 0.45)} }}" if self.chance(0.4) else text

    def chained(self, context: Context) -> str:
        inner = context.inside(Frame(True))
        arms = [self.statements(inner, 0.4) for _ in range(2)]
        return f"if {self.test(context)} {{ {arms[0]} }} else {{ {arms[1]} }}"

    def choice(self, context: Context) -> str:
        inner = context.inside(Frame(True))
        arms = [f"{self.statement(inner) if self.chance(0.5) else ''} {self.value(inner)}" for _ in range(2)]
        if self.chance(0.3) and (jump := self.jump(inner)):
            arms[self.random.randrange(2)] = jump
        return f"{self.random.choice(SCALARS)} = if {self.condition(context)} {{ {arms[0]} }} else {{ {arms[1]} }};"

    def shadow(self, context: Context) -> str:
        """Hides a variable while a jump may happen, and changes it afterwards."""
        x = self.random.choice(SCALARS)
        return f"{{ let mut {x} = {self.value(context)}; {self.branch(context)} }} {x} = {self.value(context)};"

    def body(self, context: Context) -> str:
        return f"{self.statement(context)} {self.statements(context, 0.07)}"

    def for_loop(self, context: Context) -> str:
        label, i, x = self.fresh("'l"), self.fresh("i"), self.variable(context)
        over = self.random.choice((f"0..slot(&{x})", f"slot(&{x})..=2", "int(1)..4", "xs.clone()", "xs.clone()"))
        inner = replace(context.inside(Frame(True, True, label)), counters=(*context.counters, i))
        return f"{label}: for {i} in {over} {{ {self.body(inner)} }}"

    def while_loop(self, context: Context) -> str:
        label, w = self.fresh("'l"), self.fresh("w")
        inner = replace(context.inside(Frame(True, True, label)), counters=(*context.counters, w))
        # Only a host condition may jump out of a loop's condition.
        in_condition = context.inside(Frame(False, True))
        head = self.random.choice(
            (
                lambda: f"{w} < 3 && {self.test(context)} {{ {w} += 1;",
                lambda: f"{{ {w} += 1; {self.statement(in_condition)} {w} < 4 }} {{",
                lambda: f"always() {{ {w} += 1; if {w} > 3 {{ break; }}",
            )
        )()
        return f"let mut {w} = int(0); {label}: while {head} {self.body(inner)} }}"

    def host_loop(self, context: Context) -> str:
        label, k = self.fresh("'l"), self.fresh("k")
        inner = replace(context.inside(Frame(False, True, label)), host_counters=(*context.host_counters, k))
        if self.chance(0.3):
            return f"let mut {k} = 0_i64; {label}: loop {{ {k} += 1; if {k} > 2 {{ break; }} {self.body(inner)} }}"
        return f"{label}: for {k} in 0..2_i64 {{ {self.body(inner)} }}"


def body(seed: str) -> str:
    """The outer variables make the result, so what the statements shadow is not lost."""
    writer, statements = Writer(Random(seed)), []
    while writer.constructs_left > 0:
        statements.append(writer.construct(Context()))
    return f"let mut s = Items::new(); {{ {' '.join(statements)} }} finish(a, b, c, v, s)"


def inputs(seed: str) -> tuple[list[int], list[int], list[int]]:
    """The scalars, `v` and `xs`."""
    random = Random(seed)
    lengths = (3, 3, random.choice((0, 1, 3, 4)))
    scalars, v, xs = ([random.randint(-3, 8) for _ in range(length)] for length in lengths)
    return scalars, v, xs
