"""Puts stages together into kernels, and kernels into a program or a library."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from .conditions import Launch
from .signal_stages import BLOCKS, SIGNAL_STAGES
from .stages import MOST_TAPS, STAGES, Setting, filter_taps, histogram

PRELUDE = """#include <cassert>
#include <cuda_pipeline.h>
constexpr unsigned kInputs = 4096;
"""
DRIVER = """static unsigned *in, *out;

// A faulty kernel may leave the device in error, so each starts afresh.
static void prepare() {
  cudaDeviceReset();
  cudaMallocManaged(&in, kInputs * sizeof *in);
  cudaMallocManaged(&out, kInputs * sizeof *out);
  unsigned state = 1;
  for (unsigned i = 0; i < kInputs; ++i) in[i] = state = state * 1664525 + 1013904223;
}
"""
PARAMETERS = "const unsigned *in, unsigned *out, unsigned n, int taps"

# How a library launches a kernel. It has no `main`, and its sizes are its callers' to choose.
LIBRARY_FORMS = ["wrapper", "checked wrapper", "two wrappers", "second file", "no launch"]


@dataclass
class Kernel:
    name: str
    # "program", or one of LIBRARY_FORMS.
    form: str
    text: str
    # The host functions that launch it.
    host: str
    # The rule that the planted fault breaks.
    fault: str | None
    # One that its form allows, and that shows the fault.
    launch: Launch
    # Without a planted fault too, some launch that its form allows breaks it.
    needs_condition: bool


def host_code(name: str, form: str, launch: Launch) -> str:
    shape, (n, taps) = f"dim3{launch.block}, {launch.dynamic_bytes}", launch.arguments.values()
    if form == "program":
        return f"void launch_{name}() {{ prepare(); {name}<<<{launch.grid[0]}, {shape}>>>(in, out, {n}, {taps}); }}\n"
    head, threads = f"void launch_{name}({PARAMETERS}, int count)", launch.block[0] * launch.block[1]
    blocks, arguments = f"(count + {threads - 1}) / {threads}", "in, out, n, taps"
    check = f"if (count <= 0 || taps < 1 || taps > {MOST_TAPS}) return;"
    call = f"{name}<<<{blocks}, {shape}>>>({arguments});"
    return {
        "wrapper": f"{head} {{ {call} }}\n",
        "checked wrapper": f"{head} {{ {check} {call} }}\n",
        "two wrappers": f"""static void start_{name}(dim3 grid, dim3 block, size_t bytes, {PARAMETERS}) {{
{name}<<<grid, block, bytes>>>({arguments});
}}
{head} {{ {check} start_{name}({blocks}, {shape}, {arguments}); }}
""",
        "second file": f"__global__ void {name}({PARAMETERS});\n{head} {{ {check} {call} }}\n",
        "no launch": "",
    }[form]


def make_kernel(seed: int, signals: bool = False) -> Kernel:
    """Odd seeds are faulty. Of every four, the first two are for a program and the others for a library.

    With `signals` it is made of ring pipelines, tickets and partial warps.
    """
    random = Random(seed)
    form = "program" if seed % 4 < 2 else random.choice(LIBRARY_FORMS)
    setting = Setting(random, random.choice(BLOCKS if signals else [32, 64, 96, 128, 192, 256]))
    makers = [random.choice(SIGNAL_STAGES if signals else STAGES) for _ in range(random.randint(1, 3))]
    stages = [make(setting) for make in makers]
    fault = None
    if seed % 2 == 1:
        victim = random.choice(stages)
        fault, old, new = random.choice(victim.faults)
        assert victim.code.count(old) == 1, old
        victim.code = victim.code.replace(old, new)

    body, words = "", 0
    for stage in stages:
        body += f"{{\n[[maybe_unused]] unsigned *const dynamic = pool + {words};\n{stage.code}\n}}\n"
        words += stage.dynamic_words
    width = random.choice([setting.threads, 4] if signals else [setting.threads, 32, 16, 8])
    grid, block = (random.choice([2, 3, 5, 12]), 1, 1), (width, setting.threads // width, 1)
    name, launch = f"k{seed}", Launch(grid, block, 4 * words, {"n": random.randint(2, 6), "taps": MOST_TAPS})
    text = f"""__global__ void {name}({PARAMETERS}) {{
extern __shared__ unsigned pool[];
const unsigned t = threadIdx.y * blockDim.x + threadIdx.x, id = blockIdx.x * {setting.threads} + t;
unsigned v = in[id];
{body}out[id] = v;
}}
"""
    # A histogram alone suits a block of any size.
    needs_condition = (form == "no launch" and set(makers) != {histogram}) or (
        form == "wrapper" and filter_taps in makers
    )
    return Kernel(name, form, text, host_code(name, form, launch), fault, launch, needs_condition)


def make_program(kernels: list[Kernel]) -> str:
    calls = "".join(f"launch_{kernel.name}();\n" for kernel in kernels)
    return PRELUDE + DRIVER + "".join(kernel.text + kernel.host for kernel in kernels) + f"int main() {{\n{calls}}}\n"


def write_sources(kernels: list[Kernel], folder: Path) -> list[Path]:
    """The kernels must all be for a program, or all for a library."""
    if kernels[0].form == "program":
        texts = {"program.cu": make_program(kernels)}
    else:
        texts = {"kernels.cu": PRELUDE, "launches.cu": ""}
        for kernel in kernels:
            texts["kernels.cu"] += kernel.text
            texts["launches.cu" if kernel.form == "second file" else "kernels.cu"] += kernel.host
    for name, text in texts.items():
        (folder / name).write_text(text)
    return [folder / name for name in texts]
