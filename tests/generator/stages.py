"""The parts that kernels are made of.

A stage mixes each thread's `v` with other threads' through shared memory of its own. It lists the edits that make it
faulty whatever the data, so that a fault is planted by construction too.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

# What the argument `taps` may be.
MOST_TAPS = 24


@dataclass
class Stage:
    code: str
    # Each is a rule, a part of the code that occurs once, and what replaces it.
    faults: list[tuple[str, str, str]] = field(default_factory=list)
    # The words of dynamic shared memory that it uses, from `dynamic` on.
    dynamic_words: int = 0


@dataclass
class Setting:
    random: Random
    threads: int

    def barrier(self, label: str) -> str:
        """Labelled, so that a fault can name it."""
        forms = ["__syncthreads();"] * 4 + [
            "v += __syncthreads_count(v & 1);",
            'asm volatile("bar.sync 0;" ::: "memory");',
        ]
        return f"{self.random.choice(forms)} /*{label}*/"

    def other_thread(self) -> str:
        """A permutation of the threads that moves at least one."""
        count, step = self.threads, self.random.randrange(1, self.threads)
        forms = [f"{count - 1} - t", f"(t + {step}) % {count}", f"t ^ {self.random.randrange(1, 32)}"]
        return f"({self.random.choice([*forms, f't % 4 * {count // 4} + t / 4'])})"

    def trips(self) -> str:
        """At least two in a program, whose argument `n` is from 2 to 6."""
        return self.random.choice(["n", "n + 1", "2", "3", "7", "n + blockIdx.x"])

    def sometimes(self, statement: str, label: str) -> str:
        """What is left of a statement that a fault removes: nothing, or the statement for all but the last block."""
        rest = self.random.choice(["", "", f"if (blockIdx.x + 1 != gridDim.x) {{ {statement} }}"])
        return f"{rest} /*{label} lost*/"

    def without(self, barrier: str) -> tuple[str, str, str]:
        return ("missing-barrier", barrier, self.sometimes(barrier, "barrier"))


def exchange(setting: Setting) -> Stage:
    count, filled = setting.threads, setting.barrier("filled")
    layout, words = setting.random.choice([("i", count), ("i + i / 32", count + count // 32), ("i ^ i / 32", count)])
    code = f"""__shared__ unsigned tile[{words}];
const auto at = [](unsigned i) {{ return {layout}; }};
tile[at(t)] = v;
{filled}
v = v * 3 + tile[at({setting.other_thread()})];"""
    return Stage(code, [setting.without(filled), ("out-of-tile", f"tile[{words}]", f"tile[{count - 2}]")])


def transpose(setting: Setting) -> Stage:
    columns = setting.random.choice([4, 8, 16, 32])
    rows, filled = setting.threads // columns, setting.barrier("filled")
    padding = setting.random.choice([0, 1, 4])
    swizzle = f" ^ row % {columns}" if padding == 0 and setting.random.random() < 0.5 else ""
    code = f"""__shared__ unsigned tile[{rows}][{columns + padding}];
unsigned row = t / {columns}, column = t % {columns};
tile[row][column{swizzle}] = v;
{filled}
row = t % {rows}, column = t / {rows};
v = v * 5 + tile[row][column{swizzle}];"""
    faults = [("out-of-tile", f"row = t / {columns},", f"row = (t + blockIdx.x * {setting.threads}) / {columns},")]
    return Stage(code, faults + ([setting.without(filled)] if rows > 1 else []))


def refilled_tile(setting: Setting) -> Stage:
    filled, drained = setting.barrier("filled"), setting.barrier("drained")
    code = f"""__shared__ unsigned tile[{setting.threads}];
for (unsigned trip = 0; trip < {setting.trips()}; ++trip) {{
tile[t] = v + in[(trip * 97 + t) % kInputs];
{filled}
for (unsigned k = 0; k < {setting.random.choice([1, 4, 16])}; ++k)
v = v * 7 + tile[({setting.other_thread()} + k) % {setting.threads}];
{drained}
}}"""
    divergent = ("divergent-barrier", drained, f"if (t % 2 == 0) {{ {drained} }}")
    return Stage(code, [setting.without(filled), setting.without(drained), divergent])


def double_buffer(setting: Setting) -> Stage:
    filled = setting.barrier("filled")
    side, flip = setting.random.choice(
        [("trip % 2", ""), ("trip & 1", ""), ("side", "side ^= 1;"), ("side", "side = 1 - side;")]
    )
    code = f"""__shared__ unsigned tiles[2][{setting.threads}];
[[maybe_unused]] unsigned side = 0;
for (unsigned trip = 0; trip < {setting.trips()}; ++trip) {{
unsigned *tile = tiles[{side}];
tile[t] = v + in[(trip * 89 + t) % kInputs];
{filled}
v = v * 9 + tile[{setting.other_thread()}];
{flip}
}}"""
    return Stage(code, [setting.without(filled), ("missing-barrier", f"= tiles[{side}]", "= tiles[0]")])


def tree_sum(setting: Setting) -> Stage:
    count, filled, stepped = setting.threads, setting.barrier("filled"), setting.barrier("stepped")
    whole = 1 << (count - 1).bit_length()
    halving = (f"step = {whole // 2}; step > 0; step >>= 1", f"t < step && t + step < {count}")
    doubling = (f"step = 1; step < {count}; step *= 2", f"t % (2 * step) == 0 && t + step < {count}")
    loop, condition = setting.random.choice([halving, doubling])
    code = f"""unsigned *sums = dynamic;
sums[t] = v;
{filled}
for (unsigned {loop}) {{
if ({condition}) sums[t] += sums[t + step];
{stepped}
}}
v ^= sums[0];"""
    return Stage(code, [setting.without(filled), setting.without(stepped)], count)


def scan(setting: Setting) -> Stage:
    filled, read, added = (setting.barrier(label) for label in ["filled", "read", "added"])
    code = f"""__shared__ unsigned sums[{setting.threads}];
sums[t] = v | 1;
{filled}
for (unsigned step = 1; step < {setting.threads}; step <<= 1) {{
const unsigned left = t >= step ? sums[t - step] : 0;
{read}
sums[t] += left;
{added}
}}
v += sums[t];"""
    faults = [setting.without(barrier) for barrier in [filled, read, added]]
    return Stage(code, [*faults, ("out-of-tile", "t >= step ?", "t + 1 >= step ?")])


def stencil(setting: Setting) -> Stage:
    count, halo, filled = setting.threads, setting.random.randint(1, 4), setting.barrier("filled")
    right = f"tile[{count + halo} + t] = v + 2;"
    code = f"""__shared__ unsigned tile[{count + 2 * halo}];
tile[t + {halo}] = v;
if (t < {halo}) {{ tile[t] = v + 1; {right} }}
{filled}
for (unsigned k = 0; k <= {2 * halo}; ++k) v = v * 3 + tile[t + k];"""
    overrun = ("out-of-tile", f"k <= {2 * halo};", f"k <= {2 * halo + 1};")
    return Stage(code, [setting.without(filled), overrun, ("uninitialized-read", right, "")])


def two_views(setting: Setting) -> Stage:
    count, filled = setting.threads, setting.barrier("filled")
    kind, gap = setting.random.choice(["unsigned", "int", "unsigned short"]), setting.random.choice([0, 1, 4])
    start = f"first + {count + gap})"
    code = f"""unsigned *first = dynamic;
{kind} *second = reinterpret_cast<{kind} *>({start};
first[t] = v;
{setting.barrier("between")}
second[t] = v * 11 + 1;
{filled}
v = first[{setting.other_thread()}] * 3 + second[{setting.other_thread()}];"""
    overlap = ("view-overlap", start, f"first + {setting.random.randrange(count)})")
    return Stage(code, [setting.without(filled), overlap], 2 * count + gap)


def within_warps(setting: Setting) -> Stage:
    written, read = "__syncwarp(); /*written*/", "__syncwarp(); /*read*/"
    code = f"""__shared__ unsigned rows[{setting.threads // 32}][32];
volatile unsigned *row = rows[t / 32];
for (unsigned trip = 0; trip < {setting.trips()}; ++trip) {{
row[t % 32] = v + in[(trip * 83 + t) % kInputs];
{written}
v = v * 13 + row[(t + {setting.random.randrange(1, 32)}) % 32];
{read}
v += __shfl_xor_sync(~0u, v, {setting.random.randrange(1, 32)});
}}"""
    return Stage(code, [setting.without(written), setting.without(read)])


def block_sum(setting: Setting) -> Stage:
    warps, filled = setting.threads // 32, setting.barrier("filled")
    code = f"""__shared__ unsigned partial[{warps}];
unsigned sum = v;
for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
if (t % 32 == 0) partial[t / 32] = sum;
{filled}
for (unsigned warp = 0; warp < {warps}; ++warp) v = v * 3 + partial[warp];"""
    return Stage(
        code, [setting.without(filled), ("out-of-tile", "partial[t / 32]", f"partial[t / 32 + blockIdx.x * {warps}]")]
    )


def histogram(setting: Setting) -> Stage:
    bins, cleared, counted = setting.random.choice([4, 8, 16]), setting.barrier("cleared"), setting.barrier("counted")
    clear, add = f"if (t < {bins}) bins[t] = 0;", f"atomicAdd(&bins[(v >> 7) % {bins}], 1u);"
    code = f"""__shared__ unsigned bins[{bins}];
{clear}
{cleared}
{add}
{counted}
v += bins[t % {bins}];"""
    plain = ("missing-barrier", add, f"bins[(v >> 7) % {bins}] += 1;")
    return Stage(code, [setting.without(cleared), setting.without(counted), plain, ("uninitialized-read", clear, "")])


def vector_reads(setting: Setting) -> Stage:
    width, filled = setting.random.choice([2, 4]), setting.barrier("filled")
    count = setting.threads
    code = f"""__shared__ alignas(16) unsigned tile[{count + 4}];
tile[t] = v;
if (t < 4) tile[{count} + t] = v + 1;
{filled}
const uint{width} part = *reinterpret_cast<const uint{width} *>(&tile[t % {count // width} * {width}]);
v = v * 3 + part.x + part.y * 5{" + part.z * 7 + part.w * 9" if width == 4 else ""};"""
    return Stage(code, [setting.without(filled), ("misaligned-access", f"* {width}]", f"* {width} + 1]")])


def pipeline(setting: Setting) -> Stage:
    depth, landed = setting.random.randint(2, 4), setting.barrier("landed")
    wait = f"__pipeline_wait_prior({depth - 2});"
    code = f"""__shared__ unsigned ring[{depth}][{setting.threads}];
const unsigned trips = {setting.trips()};
for (unsigned trip = 0; trip < {depth - 1}; ++trip) {{
__pipeline_memcpy_async(&ring[trip][t], &in[(trip * 79 + t) % kInputs], 4);
__pipeline_commit();
}}
for (unsigned trip = 0; trip < trips; ++trip) {{
{wait}
{landed}
const unsigned next = trip + {depth - 1};
__pipeline_memcpy_async(&ring[next % {depth}][t], &in[(next * 79 + t) % kInputs], 4);
__pipeline_commit();
v = v * 17 + ring[trip % {depth}][{setting.other_thread()}];
}}
__pipeline_wait_prior(0);"""
    early = ("async-hazard", f"{wait}\n{landed}", f"__pipeline_wait_prior({depth - 1});\n{landed}")
    return Stage(code, [early, ("async-hazard", landed, "")])


def filter_taps(setting: Setting) -> Stage:
    filled = setting.barrier("filled")
    code = f"""__shared__ unsigned weights[{MOST_TAPS}];
for (int i = t; i < taps; i += {setting.threads}) weights[i] = in[i];
{filled}
for (int i = 0; i < taps; ++i) v = v * 19 + weights[i];"""
    return Stage(code, [setting.without(filled), ("out-of-tile", f"[{MOST_TAPS}];", f"[{MOST_TAPS - 1}];")])


STAGES: list[Callable[[Setting], Stage]] = [
    *[exchange, transpose, refilled_tile, double_buffer, tree_sum, scan, stencil],
    *[two_views, within_warps, block_sum, histogram, vector_reads, pipeline, filter_taps],
]
