"""Host code that computes its launches in roundabout ways, to catch `lint` reasoning about other launches than happen.

`run` records the launches. Then each probe kernel is made to overrun its tile in just one of them, so a verdict that
still vouches for that launch is false. Each probe has a twin that overruns in a launch that never happens.
"""

from random import Random

from .conditions import Launch

PRELUDE = """#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <functional>
#include <memory>
#include <tuple>
#include <vector>
static unsigned *out, counter;
static void bump(unsigned &value, unsigned by) { value += by; }
static void count(unsigned by) { counter += by; }
static unsigned next() { static unsigned calls; return ++calls; }
static unsigned fold(unsigned value, int depth) { return depth == 0 ? value : fold(value * 3 + 1, depth - 1); }
struct Sizes { unsigned width : 5, rest : 27; void widen() { ++width; } };
struct Scaler { unsigned *value; ~Scaler() { *value *= 3; } };
struct Base { virtual unsigned apply(unsigned value) { return value; } };
struct Derived : Base { unsigned apply(unsigned value) override { return value + 7; } };
struct Total { unsigned sum; Total &operator<<(unsigned part) { sum += part; return *this; } };
"""
# Each changes `v`. K stands for a small number.
STEPS = [
    "v = v * K + 1;",
    "for (unsigned i = 0; i < 200; ++i) { if (i == K * 9) break; if (i % 2) continue; v += i; }",
    "while (v % 8 != K % 8) ++v;",
    "unsigned *alias = &v; *alias += K;",
    "unsigned other = 0, &either = v % 2 ? v : other; either += K; v += 1;",
    "bump(v, K);",
    "void (*change)(unsigned &, unsigned) = bump; change(v, K);",
    "counter = v; count(K); v = counter;",
    "v += next();",
    "v = fold(v, K);",
    "auto add = [&] { v += K; }; add();",
    "auto own = [v]() mutable { return v += K; }; own(); v = own();",
    "std::function<void()> add = [&] { v += K; }; add();",
    "Sizes sizes{v, 1}; sizes.widen(); v = sizes.width;",
    "Scaler scaler{&v};",
    "Derived derived; Base &base = derived; v = base.apply(v);",
    "Total total{v}; total << K << 2; v = total.sum;",
    "unsigned other = v + K; std::swap(v, other);",
    "unsigned other = v + K; std::memcpy(&v, &other, sizeof v);",
    "unsigned other; std::tie(v, other) = std::make_pair(v + K, 0u);",
    'std::sscanf("K1", "%u", &v);',
    "unsigned list[3] = {v + 9, v + K, v + 11}; std::sort(list, list + 3); v = list[0];",
    "unsigned list[2] = {K, 2}; std::for_each(list, list + 2, [&](unsigned part) { v += part; });",
    "std::vector<unsigned> list{v}; list.push_back(v + K); list[0] = list.back(); v = list.front() + list.size();",
    "auto owner = std::make_unique<unsigned>(v); *owner += K; v = *owner;",
    "try { v += K; if (v) throw 1; v = 0; } catch (int) { v += 2; }",
    "switch (v % 3) { case 0: v += K; [[fallthrough]]; case 1: v *= 2; break; default: v += 5; }",
    "v += 1; if (v) goto LABEL; v = 0; LABEL:;",
    "reinterpret_cast<unsigned char *>(&v)[0] += K;",
    "v = static_cast<unsigned char>(v * 40 + K);",
    "v = unsigned(std::ceil(v % 1000 / 3.0f)) + K;",
    "(void)(v > 0 && (v += K));",
    "cudaMemset(out, K, 1); cudaMemcpy(&v, out, 1, cudaMemcpyDeviceToHost);",
]


def host_function(seed: int) -> str:
    random = Random(seed)
    steps = [STEPS[seed % len(STEPS)], *random.sample(STEPS, random.randint(0, 2))]
    body = "".join(
        f"  {{ {step.replace('K', str(random.randint(2, 7))).replace('LABEL', f'after{index}')} }}\n"
        for index, step in enumerate(steps)
    )
    launch = "<<<1 + v % 3, 1 + v % 61, v % 1009>>>(out, v % 1009);"
    body += f"  probe{seed}{launch}\n  twin{seed}{launch}\n"
    if random.random() < 0.3:
        body = f"  for (int trip = 0; trip < 3; ++trip) {{\n{body}  }}\n"
    return f"static void host{seed}(unsigned v) {{\n{body}}}\n"


def probe(name: str, fatal: Launch | None) -> str:
    overruns = "false"
    if fatal:
        overruns = f"gridDim.x == {fatal.grid[0]} && blockDim.x == {fatal.block[0]} && n == {fatal.arguments['n']}"
    return f"""__global__ void {name}(unsigned *out, unsigned n) {{
  __shared__ unsigned tile[64];
  const unsigned index = threadIdx.x + ({overruns} ? 64 : 0);
  tile[index] = n;
  out[blockIdx.x * 64 + threadIdx.x] = tile[index];
}}
"""


def make_hosts(seeds: range, fatal: dict[str, Launch]) -> str:
    """`fatal` has the launch in which a kernel is to overrun, by its name."""
    text, calls = PRELUDE, ""
    for seed in seeds:
        text += "".join(probe(name, fatal.get(name)) for name in [f"probe{seed}", f"twin{seed}"]) + host_function(seed)
        calls += "".join(f"  host{seed}({start});\n" for start in [seed + 1, seed + 20][: 1 + seed % 2])
    return text + f"int main() {{\n  cudaMalloc(&out, 1024);\n{calls}}}\n"


def choose_fatal(seeds: range, recorded: list[dict]) -> dict[str, Launch]:
    fatal = {}
    for seed in seeds:
        # The dynamic bytes carry the argument into the record.
        own = [Launch.recorded(one, n=one["dynamicBytes"]) for one in recorded if one["kernel"] == f"probe{seed}"]
        chosen = fatal[f"probe{seed}"] = Random(seed).choice(own)
        unused = min(set(range(1009)) - {launch.dynamic_bytes for launch in own})
        fatal[f"twin{seed}"] = Launch(chosen.grid, chosen.block, unused, {"n": unused})
    return fatal
