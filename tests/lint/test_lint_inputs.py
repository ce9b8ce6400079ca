"""What `tilecheck lint` takes: files, flags, launches, and code that Clang alone would refuse."""

import json
import shlex

import pytest

RACE = """__global__ void mirror(float *out) {
  __shared__ float line[64];
  line[threadIdx.x] = threadIdx.x;
#ifdef FIXED
  __syncthreads();
#endif
  out[threadIdx.x] = line[63 - threadIdx.x];
}
"""
LAUNCH = "void host(float *out) { mirror<<<1, 64>>>(out); }\n"
TEMPLATE = """template <class T, int N> __global__ void fill(T *out, int n) {
  __shared__ T line[N];
  if (threadIdx.x < n) line[threadIdx.x] = 1;
  __syncthreads();
  *out = line[0];
}
"""


def rules(result):
    return [(alarm["rule"], alarm["severity"]) for alarm in result.alarms]


def test_missing_file(tilecheck):
    tilecheck("lint", "absent.cu").assert_refused("absent.cu")


def test_no_file(tilecheck):
    tilecheck("lint").assert_refused("name a file")


def test_folder_without_cuda_files(tilecheck):
    tilecheck("lint", ".").assert_refused("no CUDA file")


@pytest.mark.parametrize(
    "flags", [["--block", "0"], ["--arg", "n"], ["--arg", "n=1"], ["--kernel", "other"], ["--", "-std=c++99"]]
)
def test_bad_flag(tilecheck, flags):
    tilecheck("lint", "-o", "out.txt", tilecheck.write("a.cu", RACE), *flags).assert_refused(flags[-1].lstrip("-"))


def test_syntax_error_in_a_kernel(tilecheck):
    result = tilecheck.check("lint", tilecheck.write("a.cu", RACE.replace("= threadIdx.x;", "= threadIdx.x")))
    result.assert_refused("a.cu:3", "expected ';'")
    assert [kernel["verdict"] for kernel in result.report["kernels"]] == ["unchecked"]


def test_error_in_host_code_spares_the_kernels(tilecheck):
    result = tilecheck.check("lint", tilecheck.write("a.cu", "void broken() { nonsense(); }\n" + RACE + LAUNCH))
    result.assert_refused("nonsense")
    assert rules(result) == [("missing-barrier", "error")]


def test_missing_host_header_is_named_and_passed(tilecheck):
    source = "#include <absent.h>\nvoid other(absent::Thing thing) {}\n" + RACE + LAUNCH
    result = tilecheck.check("lint", "-DFIXED", tilecheck.write("a.cu", source))
    result.assert_clean()
    assert any("'absent.h'" in notice for notice in result.report["notices"])


def test_missing_header_that_a_kernel_needs(tilecheck):
    source = '#include "sizes.h"\n' + RACE.replace("[64]", "[SIZE]")
    tilecheck.check("lint", tilecheck.write("a.cu", source)).assert_refused("SIZE", "sizes.h")


def test_pytorch_extension_without_pytorch(tilecheck):
    host = """#include <torch/extension.h>
void run(torch::Tensor out) {
  TORCH_CHECK(out.is_cuda(), "not on the GPU");
  AT_DISPATCH_FLOATING_TYPES(out.scalar_type(), "run", [&] {
    fill<scalar_t, 32><<<1, 64>>>(out.data_ptr<scalar_t>(), 64);
  });
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", &run); }
"""
    result = tilecheck.check("lint", tilecheck.write("a.cu", TEMPLATE + host))
    assert [alarm["rule"] for alarm in result.alarms] == ["out-of-tile"]
    assert result.report["errors"] == []


def test_what_nvcc_takes_and_clang_does_not(tilecheck):
    source = """struct Counter { int value = 0; };
__global__ void k(float *out) {
  extern __shared__ float scalar;
  __shared__ Counter counter;
  if (threadIdx.x == 0) scalar = counter.value = 1;
  __syncthreads();
  __stcs(out + threadIdx.x, scalar + counter.value);
}
void host(float *out) { k<<<1, min(64, max(32, 48)), 4>>>(out); }
"""
    tilecheck.check("lint", tilecheck.write("a.cu", source)).assert_clean()


def test_template_is_unchecked_until_an_instance_is_named(tilecheck):
    header = tilecheck.write("fill.cuh", TEMPLATE)
    (kernel,) = tilecheck.check("lint", header).report["kernels"]
    assert kernel["verdict"] == "unchecked" and "--kernel" in kernel["reasons"][0]
    assert tilecheck("lint", header).status == 2

    launch = ["--kernel", "fill<float,32>", "--grid", "1", "--block", "64"]
    tilecheck.check("lint", header, *launch, "--arg", "n=32").assert_clean()
    assert rules(tilecheck.check("lint", header, *launch, "--arg", "n=33")) == [("out-of-tile", "error")]
    tilecheck("lint", header, "--kernel", "fill<32>").assert_refused("fill<32>")


def test_an_error_gives_the_command_that_shows_it_again(tilecheck):
    host = "void host(float *out) { fill<float, SIZE><<<2, 64>>>(out, 40); fill<int, 64><<<1, 64>>>(nullptr, 40); }"
    (alarm,) = tilecheck.check("lint", "-DSIZE=32", tilecheck.write("a b.cu", TEMPLATE + host)).alarms
    (command,) = [note["message"].split(": ")[1] for note in alarm["related"] if "tilecheck lint" in note["message"]]
    (again,) = tilecheck.check(*shlex.split(command)[1:]).alarms
    assert (again["message"], again["witness"]) == (alarm["message"], alarm["witness"])


def test_crlf_byte_order_mark_and_spaces(tilecheck):
    path = tilecheck.folder / "my kernels.cu"
    path.write_bytes(b"\xef\xbb\xbf" + (RACE + LAUNCH).replace("\n", "\r\n").encode())
    (alarm,) = tilecheck.check("lint", path).alarms
    assert {place["line"] for place in [alarm, *alarm["related"]]} == {3, 7, 9}


def test_a_byte_order_mark_is_no_column(tilecheck):
    line = "__global__ void k() { __shared__ int s[4]; s[threadIdx.x] = 1; } void host() { k<<<1, 8>>>(); }\n"
    (tilecheck.folder / "marked.cu").write_text(line, "utf-8-sig")
    tilecheck.write("plain.cu", line)
    (marked,), (plain,) = (tilecheck.check("lint", name).alarms for name in ("marked.cu", "plain.cu"))
    assert marked["column"] == plain["column"] > 3


def test_header_shared_by_files_is_reported_once_for_any_thread_count(tilecheck):
    tilecheck.write("src/mirror.cuh", "static " + RACE)
    for name in "abc":
        tilecheck.write(f"src/{name}.cu", '#include "mirror.cuh"\n' + LAUNCH)
    one, three = (tilecheck.check("lint", "src", "--no-cache", "--threads", count) for count in (1, 3))
    assert one.report == three.report
    assert len(one.alarms) == len(one.report["kernels"]) == 1


def test_flags_come_from_the_build(tilecheck):
    source = tilecheck.write("a.cu", RACE + LAUNCH)
    targets = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90"
    command = {"directory": str(tilecheck.folder), "file": str(source), "command": f"nvcc -DFIXED {targets} -c a.cu"}
    tilecheck.write("build/compile_commands.json", json.dumps([command]))
    tilecheck.check("lint", "-p", "build").assert_clean()


def test_cached_result_follows_headers_and_flags(tilecheck):
    source = tilecheck.write("a.cu", "#include <config.h>\n" + RACE + LAUNCH)
    tilecheck.write("early/other.h", "")
    tilecheck.write("late/config.h", "")

    def status(*flags):
        return tilecheck("lint", source, "-Iearly", "-Ilate", *flags).status

    assert (status(), status(), status("-DFIXED")) == (1, 1, 0)
    tilecheck.write("late/config.h", "#define FIXED")
    assert status() == 0
    tilecheck.write("early/config.h", "")
    assert status() == 1


def test_budget_limits_the_instantiations_and_can_be_lifted(tilecheck):
    source = """template <int N> __global__ void spin(int *out) {
  __shared__ int line[32];
  for (int i = 0; i < 20000; ++i) line[threadIdx.x] = i;
}
"""
    source += "void host(int *out) {" + "".join(f"spin<{n}><<<1, 32>>>(out);" for n in range(96)) + "}"
    (kernel,) = tilecheck.check("lint", tilecheck.write("a.cu", source), "--budget", "1").report["kernels"]
    assert kernel["verdict"] == "unknown"
    assert "of its 96 instantiations were tried" in kernel["reasons"][0]
    assert any("--budget" in reason for reason in kernel["reasons"])
    assert tilecheck.check("lint", "a.cu", "--budget", "40").report["kernels"][0]["verdict"] == "proved"


CLUSTER = """#include <cooperative_groups.h>
__global__ void {dims} swap(float *out) {{
  __shared__ float line[64];
  auto cluster = cooperative_groups::this_cluster();
  line[threadIdx.x] = threadIdx.x;
  {barrier}
  out[blockIdx.x * 64 + threadIdx.x] = cluster.map_shared_rank(line, cluster.block_rank() ^ 1)[threadIdx.x];
  cluster.sync();
}}
"""


@pytest.mark.parametrize("launch", ["", "void host(float *out, int n) { swap<<<n, 64>>>(out); }\n"])
@pytest.mark.parametrize(
    ("barrier", "alarms"), [("cluster.sync();", []), ("__syncthreads();", [("missing-barrier", "error")])]
)
def test_cluster_dims_hold_for_every_launch(tilecheck, launch, barrier, alarms):
    source = CLUSTER.format(dims="__cluster_dims__(2, 1, 1)", barrier=barrier) + launch
    assert rules(tilecheck.check("lint", tilecheck.write("a.cu", source))) == alarms


LOST_LAUNCH = """void configure(cudaLaunchConfig_t *);
void host(float *out) {{
  cudaLaunchConfig_t config;
  configure(&config);
  {}
  cudaLaunchKernelEx(&config, swap, out);
}}
"""


@pytest.mark.parametrize("launch", ["", LOST_LAUNCH.format("")])
def test_cluster_of_unknown_size_is_no_overrun(tilecheck, launch):
    source = CLUSTER.format(dims="", barrier="cluster.sync();") + launch
    result = tilecheck.check("lint", tilecheck.write("a.cu", source))
    assert (rules(result), result.report["kernels"][0]["verdict"]) == ([], "unknown")


@pytest.mark.parametrize(("opted_in", "alarms"), [(90000, []), (70000, [("out-of-tile", "error")])])
def test_lost_bytes_may_be_all_that_the_host_opted_in_to(tilecheck, opted_in, alarms):
    kernel = """__global__ void swap(float *out) {
  extern __shared__ float pool[];
  pool[20000 + threadIdx.x] = 1;
  out[blockIdx.x * blockDim.x + threadIdx.x] = pool[20000 + threadIdx.x];
}
"""
    launch = LOST_LAUNCH.format(f"cudaFuncSetAttribute(swap, cudaFuncAttributeMaxDynamicSharedMemorySize, {opted_in});")
    assert rules(tilecheck.check("lint", tilecheck.write("a.cu", kernel + launch))) == alarms
