"""Random function bodies that compile both as a script on tensors and as plain Rust on integers.

A body has the scalars `a`, `b` and `c`, the vector `v` of three or more elements, the sequence `s`,
the input `xs` of any length, and the vector `w`, which starts as `xs`. It may call a helper script of
its own, which changes its arguments through `&mut`. `script_driver.rs` defines the other helpers.

Where plain Rust has no such syntax, as for masks and slices, the text has two spellings. A body fails
through an assertion or a panic, a mask of the wrong size, or an index that is out of range.
"""

import re
from dataclasses import dataclass, replace
from random import Random

SCALARS = ("a", "b", "c")
MAX_DEPTH = 4
SPELLINGS = re.compile("«([^«»]*)¦([^«»]*)»")


def spelt(script: str, plain: str) -> str:
    return f"«{script}¦{plain}»"


def spelling(text: str, *, plain: bool) -> str:
    count = 1
    while count:
        text, count = SPELLINGS.subn(r"\2" if plain else r"\1", text)
    return text


@dataclass(frozen=True)
class Program:
    helper: str
    body: str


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
    def __init__(self, random: Random, *, is_helper: bool) -> None:
        self.random = random
        self.is_helper = is_helper
        self.constructs_left = random.randint(1, 2) if is_helper else random.randint(2, 5)
        self.names = 0
        # A helper has these through `&mut`, so it can neither move nor shadow them.
        self.scalars = ("(*a)", "b", "c") if is_helper else SCALARS
        self.owned = SCALARS[1:] if is_helper else SCALARS
        self.v, self.w = ("(*v)", "(*w)") if is_helper else ("v", "w")

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def variable(self, context: Context) -> str:
        return self.random.choice(self.scalars + context.counters * 2)

    def small(self, context: Context) -> str:
        return self.random.choice(("1", "2", "3", "7") + context.host_counters * 2)

    def value(self, context: Context) -> str:
        x, y, k = self.variable(context), self.variable(context), self.small(context)
        return self.weighted(
            {
                f"{x}.clone()": 3,
                f"{x} + {k}": 3,
                f"wrap({x} * 2 - {y})": 3,
                f"int({k})": 2,
                f"v[slot(&{x})]": 1,
                f"length(&{self.vector()})": 1,
                f"total(&{self.selection(context)})": 1,
                spelt("s.len()", "(s.len() as i64)"): 0.5,
            }
        )

    def weighted(self, choices: dict[str, float]) -> str:
        return self.random.choices(list(choices), list(choices.values()))[0]

    def vector(self) -> str:
        return self.random.choice((self.v, self.w))

    def index(self, context: Context, vector: str) -> tuple[str, str]:
        """A mask or a slice of `vector`, and the positions that it selects in plain Rust."""
        if self.chance(0.4):
            source, limit = "xs" if self.chance(0.15) else vector, self.variable(context)
            return f"{source} > {limit}", f"{vector}.masked(&{source}, {limit})"
        start, stop = (
            self.random.choice(("", "1", "-2", f"near(&{x})", f"near(&{x})", f"far(&{x})"))
            for x in (self.variable(context), self.variable(context))
        )
        step = self.random.choice(("1", "1", "2", "-1", "-2", f"stride(&{self.variable(context)})"))
        bounds = ", ".join(f"Some({bound})" if bound else "None" for bound in (start, stop))
        return f"ix![{start} : {stop} : {step}]", f"{vector}.sliced({bounds}, {step})"

    def selection(self, context: Context) -> str:
        vector = self.vector()
        index, positions = self.index(context, vector)
        return spelt(f"{vector}[{index}]", f"{vector}.read({positions})")

    def write(self, context: Context) -> str:
        vector, value = self.vector(), self.value(context)
        index, positions = self.index(context, vector)
        script, change = self.random.choice(
            (
                (f"{vector}[{index}] = {value};", "|_| new"),
                (f"{vector}[{index}] += {value};", "|old| old + new"),
                (f"{vector}[{index}] = {vector}[{index}] - ({value});", "|old| old - new"),
                (f"{vector}[{index}].set_at(.., {value});", "|_| new"),
            )
        )
        return spelt(script, f"{{ let (new, at) = ({value}, {positions}); {vector}.write(at, {change}); }}")

    def message(self) -> str:
        return f'"{self.fresh("helper" if self.is_helper else "body")}!"'

    def assertion(self, context: Context) -> str:
        x, k, vector = self.variable(context), self.small(context), self.vector()
        inside = f"slot(&{x}) < length(&xs)"
        return self.random.choice(
            (
                f"assert!({x} != {k}, {self.message()});",
                f"assert!({self.test(context)} || {self.test(context)}, {self.message()});",
                f"assert_ne!({x}, {k}, {self.message()});",
                f"assert_eq!({x} / 7, 0, {self.message()});",
                f"assert!({spelt(f'{vector} < 8', f'{vector}.0.iter().all(|&item| item < 8)')}, {self.message()});",
                f"if {x} == {k} {{ panic!({self.message()}); }}",
                f"assert!({inside}, {self.message()}); {self.random.choice(self.scalars)} = xs[slot(&{x})];",
                # The assertion keeps the read alive, as a model drops what no output depends on.
                f"assert!(xs[slot(&{x})] > -9, {self.message()});",
            )
        )

    def test(self, context: Context) -> str:
        x = self.variable(context)
        y = self.random.choice([name for name in self.scalars if name != x] + [self.small(context)])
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
            choices.append("return;" if self.is_helper else f"return ({self.value(context)}, v.clone());")
        if not self.is_helper and any(frame.is_traced for frame in context.frames) and self.chance(0.1):
            choices.append(f"panic!({self.message()});")
        loops = [(depth, frame) for depth, frame in enumerate(context.frames) if frame.is_loop]
        for depth, frame in loops:
            if frame.label and context.can_leave(depth):
                is_plain = depth == loops[-1][0] and self.chance(0.7)
                choices += [f"{word}{'' if is_plain else ' ' + frame.label};" for word in ("break", "continue")]
        return self.random.choice(choices) if choices else ""

    def simple(self, context: Context) -> str:
        x, (p, q) = self.random.choice(self.scalars), self.random.sample(self.owned, 2)
        value, index = self.value(context), self.random.choice(("0", "2", f"slot(&{self.variable(context)})"))
        last = spelt("s[-1]", "s[s.len() - 1]")
        arguments = f"&mut {p}, given.0, given.1, &mut v, &mut w, &mut s, &xs"
        call = f"{{ let given = ({value}, {q}.clone()); HELPER({arguments}); }}"
        return self.weighted(
            {
                f"{x} = {value};": 5,
                f"{x} += {self.small(context)};": 4,
                f"({p}, {q}) = ({q}, {p});": 2,
                f"({p}, {q}) = ({q}.clone(), {value});": 1,
                f"v[{index}] = {value};": 1,
                f"v[{index}] += {self.small(context)};": 1,
                "(v[0], v[1]) = (v[1], v[0]);": 0.5,
                f"{self.v} = append(&v, {value});": 1,
                f"{self.w} = append(&w, {value});": 0.5,
                f"{self.w} = {self.selection(context)};": 1.5,
                self.write(context): 3,
                f"s.push({value});": 3,
                f"if s.len() > 0 {{ {x} = {last}; }}": 0.7,
                self.assertion(context): 2,
                f"bump(&mut {x});": 1,
                call: 0 if self.is_helper else 2,
                f"let mut {p} = {value};": 2,
            }
        )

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
        x = self.random.choice(self.scalars)
        return f"{x} = if {self.condition(context)} {{ {arms[0]} }} else {{ {arms[1]} }};"

    def shadow(self, context: Context) -> str:
        """Hides a variable while a jump may happen, and changes it afterwards."""
        x = self.random.choice(self.owned)
        return f"{{ let mut {x} = {self.value(context)}; {self.branch(context)} }} {x} = {self.value(context)};"

    def body(self, context: Context) -> str:
        return f"{self.statement(context)} {self.statements(context, 0.07)}"

    def for_loop(self, context: Context) -> str:
        label, i, x = self.fresh("'l"), self.fresh("i"), self.variable(context)
        # The body may append to `w`, so nested loops over all of it would grow exponentially.
        start_of_w = spelt(f"{self.w}[ix![:4]]", f"{self.w}.read({self.w}.sliced(None, Some(4), 1))")
        over = self.random.choice((f"0..slot(&{x})", f"slot(&{x})..=2", "int(1)..4", "xs.clone()", start_of_w))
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


def program(seed: str) -> Program:
    """The outer variables make the result, so what the statements shadow is not lost."""
    random = Random(seed)

    def statements(*, is_helper: bool) -> str:
        writer, parts = Writer(random, is_helper=is_helper), []
        while writer.constructs_left > 0:
            parts += [writer.construct(Context()), writer.simple(Context()) if writer.chance(0.3) else ""]
        return " ".join(parts)

    # A sequence with no item shape cannot be stacked while it is empty.
    items, fill = random.choice((("Items::new()", "s.push(int(0));"), ("scalars()", "")))
    start = f"let (mut s, mut w) = ({items}, xs.clone());"
    body = f"{start} {{ {statements(is_helper=False)} }} {fill} finish([a, b, c], v, w, s)"
    return Program(statements(is_helper=True) if "HELPER" in body else "", body)


def inputs(seed: str, *, is_empty: bool) -> tuple[list[int], list[int], list[int]]:
    """The scalars, `v` and `xs`."""
    random = Random(seed)
    lengths = (3, 3, 0 if is_empty else random.choice((1, 3, 3, 4)))
    scalars, v, xs = ([random.randint(-3, 8) for _ in range(length)] for length in lengths)
    return scalars, v, xs
