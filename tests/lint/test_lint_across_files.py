"""A kernel is judged by the launches, callers, constants and device functions of the other files."""

import json
import re

import pytest

KERNEL = """__global__ void stage(float *out, int n) {
  __shared__ float tile[64];
  for (int i = threadIdx.x; i < n; i += blockDim.x) tile[i] = i;
  __syncthreads();
  out[threadIdx.x] = tile[0];
}
"""
LAUNCHER = "void launch(float *out, int n) { stage<<<1, 32>>>(out, n); }\n"
CALLER = "void launch(float *, int);\nint main() { launch(nullptr, N); }\n"
PARAMS = "struct Params { int unused, n; };\n"

# In each, N reaches the kernel from another file.
PROJECTS = {
    "launch": {
        "kernel.cu": KERNEL,
        "main.cu": "__global__ void stage(float *, int);\nvoid host(float *out) { stage<<<1, 32>>>(out, N); }\n",
    },
    "caller": {"kernel.cu": KERNEL + LAUNCHER, "main.cu": CALLER},
    "caller beside a local one": {
        "kernel.cu": KERNEL + LAUNCHER + "void small(float *out) { launch(out, 8); }\n",
        "main.cu": CALLER,
    },
    "chain with a struct": {
        "api.h": PARAMS + "void launch(float *out, const Params &params);\nvoid twice(float *out, int half);\n",
        "kernel.cu": '#include "api.h"\n'
        + KERNEL
        + "void launch(float *out, const Params &params) { stage<<<1, 32>>>(out, params.n); }\n",
        "middle.cu": '#include "api.h"\nvoid twice(float *out, int half) { launch(out, {0, 2 * half}); }\n',
        "main.cu": '#include "api.h"\nvoid host(float *out) { twice(out, N / 2); }\n',
    },
    "method": {
        "api.h": "struct Stager { int n; void run(float *out) const; };\n",
        "kernel.cu": '#include "api.h"\n'
        + KERNEL
        + "void Stager::run(float *out) const { stage<<<1, 32>>>(out, n); }\n",
        "main.cu": '#include "api.h"\nvoid host(float *out) { Stager{N}.run(out); }\n',
    },
    "checked tensor": {
        "kernel.cu": "#include <torch/extension.h>\n"
        + KERNEL
        + "void launch(const at::Tensor &x) { stage<<<1, 32>>>(x.data_ptr<float>(), x.size(-1)); }\n",
        "main.cu": "#include <torch/extension.h>\nvoid launch(const at::Tensor &);\n"
        "void host(at::Tensor x) { TORCH_CHECK(x.dim() == 2 && x.size(1) == N); launch(x); }\n",
    },
    "constant and formula": {
        "kernel.cu": "extern const int kHalf;\nint twice(int);\n"
        + KERNEL
        + "void host(float *out) { stage<<<1, 32>>>(out, twice(kHalf)); }\n",
        "main.cu": "extern const int kHalf = N / 2;\nint twice(int n) { return 2 * n; }\n",
    },
    "device function": {
        "kernel.cu": "__device__ float staged(int n);\n"
        "__global__ void stage(float *out, int n) { out[threadIdx.x] = staged(n); }\n"
        "void host(float *out) { stage<<<1, 32>>>(out, N); }\n",
        "main.cu": """__device__ void wait();
__device__ float staged(int n) {
  __shared__ float tile[64];
  float *view = tile;
  for (int i = threadIdx.x; i < n; i += blockDim.x) view[i] = i;
  wait();
  return tile[0];
}
""",
        "wait.cu": "__device__ void wait() { __syncthreads(); }\n",
    },
}


def write(tilecheck, files, size=0):
    for name, text in files.items():
        tilecheck.write(name, re.sub(r"\bN\b", str(size), text))


def verdicts(result):
    return [kernel["verdict"] for kernel in result.report["kernels"]]


def errors(result):
    return [finding["rule"] for finding in result.findings if finding["severity"] == "error"]


@pytest.mark.parametrize("name", PROJECTS)
def test_size_from_another_file(tilecheck, name):
    write(tilecheck, PROJECTS[name], size=64)
    (kernel,) = tilecheck.check("lint", ".").report["kernels"]
    # Without PyTorch, the one condition is about its header.
    assert kernel["verdict"] == ("conditional" if "tensor" in name else "proved")
    assert all("torch/extension.h" in assumption for assumption in kernel["assumptions"])
    # The first result is in the cache by now.
    write(tilecheck, PROJECTS[name], size=66)
    assert errors(tilecheck.check("lint", ".")) == ["out-of-tile"]


def test_shards_agree_with_one_run(tilecheck):
    write(tilecheck, PROJECTS["chain with a struct"], size=66)
    for index in (1, 2, 3):
        tilecheck.write(f"{index}.json", json.dumps(tilecheck.check("lint", ".", "--shard", f"{index}/3").report))
    merged, whole = tilecheck.check("merge", "1.json", "2.json", "3.json"), tilecheck.check("lint", ".")
    assert errors(whole) == ["out-of-tile"]
    assert merged.findings == whole.findings


def test_each_program_of_a_tree_keeps_its_own_calls(tilecheck):
    write(tilecheck, {"small/kernel.cu": KERNEL + LAUNCHER, "small/main.cu": CALLER}, size=64)
    write(tilecheck, {"large/kernel.cu": KERNEL.replace("64", "128") + LAUNCHER, "large/main.cu": CALLER}, size=128)
    assert verdicts(tilecheck.check("lint", ".")) == ["proved", "proved"]


@pytest.mark.parametrize(
    "other",
    [
        "void keep(void (*)(float *, int));\nvoid host() { keep(launch); }\n",
        '#include "absent.h"\nREGISTER(launch, absent::Table);\n',
        "void again(int);\nvoid host(int n) { launch(nullptr, n); again(n + 1); }\n",
    ],
    ids=["address", "broken file", "circle"],
)
def test_call_that_cannot_be_followed_is_not_dropped(tilecheck, other):
    again = "void host(int);\nvoid again(int n) { host(n); }\n"
    files = {"kernel.cu": KERNEL + LAUNCHER, "main.cu": CALLER, "again.cu": again}
    write(tilecheck, files | {"other.cu": "void launch(float *, int);\n" + other}, size=64)
    assert verdicts(tilecheck.check("lint", ".")) in (["conditional"], ["unknown"], ["faulty"])


def test_opt_in_by_another_file(tilecheck):
    files = {
        "kernel.cu": "__global__ void large() {}\nvoid launch() { large<<<1, 32, 65536>>>(); }\n",
        "main.cu": "__global__ void large();\nvoid launch();\nint main() {\n"
        "  cudaFuncSetAttribute(large, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);\n  launch();\n}\n",
    }
    write(tilecheck, files)
    assert errors(tilecheck.check("lint", "kernel.cu")) == ["launch-limit"]
    assert errors(tilecheck.check("lint", ".")) == []


def test_a_template_of_a_header_that_nothing_uses_is_only_named(tilecheck):
    tilecheck.write(
        "fill.cuh", "template <class T> __global__ void fill(T *out) { __shared__ T one; *out = one = 1; }\n"
    )
    uses = tilecheck.write("uses.cu", '#include "fill.cuh"\n__global__ void own(int *out) { out[0] = 1; }\n')
    result = tilecheck.check("lint", uses)
    assert (result.status, [kernel["name"] for kernel in result.report["kernels"]]) == (0, ["own"])
    assert any("fill" in notice for notice in result.report["notices"])

    only = tilecheck.write("only.cu", '#include "fill.cuh"\n')
    for arguments in ([only], [uses, "fill.cuh"], [uses, "--kernel", "fill"]):
        assert tilecheck("lint", *arguments).status == 2
