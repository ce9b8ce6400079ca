"""`tilecheck lint` reads the program that nvcc builds: its macros, its dialect, and every compilation of a build."""

import json
import shutil
from pathlib import Path

import pytest

LAUNCH = "void host(float *out) { mirror<<<1, 64>>>(out); }\n"


def mirror(between="", before=""):
    """A kernel that races unless `between` has a barrier."""
    return f"""{before}__global__ void mirror(float *out) {{
  __shared__ float line[64];
  line[threadIdx.x] = threadIdx.x;
{between}
  out[threadIdx.x] = line[63 - threadIdx.x];
}}
"""


def barrier_if(condition):
    return mirror(f"#if {condition}\n__syncthreads();\n#endif") + LAUNCH


def errors(result):
    assert result.report["errors"] == []
    return [alarm["rule"] for alarm in result.alarms if alarm["severity"] == "error"]


def lint_build(tilecheck, source, *commands, name="a.cu", **environment):
    tilecheck.write(name, source)
    entries = [{"directory": str(tilecheck.folder), "file": name, "command": f"{one} -c {name}"} for one in commands]
    tilecheck.write("compile_commands.json", json.dumps(entries))
    return tilecheck.check("lint", "-p", ".", **environment)


@pytest.mark.parametrize(
    ("flags", "condition"),
    [
        ("-arch=sm_90", "__NVCC__ && !defined(__clang__) && !defined(__CUDA__) && __GNUC__ > 4"),
        ("-arch=sm_90", "__CUDACC_VER_MAJOR__ == 13 && __CUDACC_VER_BUILD__ > 0 && !defined(__CUDA_ARCH_SPECIFIC__)"),
        ("-arch=sm_90 -G -rdc=true", "__CUDACC_DEBUG__ && __CUDACC_RDC__ && !defined(__CUDACC_EXTENDED_LAMBDA__)"),
        ("-arch=sm_90a", "__CUDA_ARCH_SPECIFIC__ == 900 && __CUDA_ARCH_FEAT_SM90_ALL"),
        ("-arch=sm_100f", "__CUDA_ARCH_FAMILY_SPECIFIC__ == 1000 && !defined(__CUDA_ARCH_FEAT_SM100_ALL)"),
        ("", "__CUDA_ARCH__ == 750"),
    ],
)
def test_macros_of_nvcc(tilecheck, flags, condition):
    assert errors(lint_build(tilecheck, barrier_if(f"!({condition})"), f"nvcc {flags}")) == ["missing-barrier"]


def test_flags_from_the_environment(tilecheck):
    flags = {"NVCC_PREPEND_FLAGS": "-DA=1 -DB=1", "NVCC_APPEND_FLAGS": "-DC=3"}
    source = barrier_if("A == 1 && B == 2 && C == 3")
    lint_build(tilecheck, source, "nvcc -DB=2 -DC=2", **flags).assert_clean()
    assert errors(lint_build(tilecheck, source, "nvcc -DB=2 -DC=2")) == ["missing-barrier"]


def test_every_entry_and_architecture(tilecheck):
    assert errors(lint_build(tilecheck, barrier_if("!FAST"), "nvcc", "nvcc -DFAST")) == ["missing-barrier"]
    both = "nvcc -gencode arch=compute_75,code=sm_75 -gencode arch=compute_90,code=sm_90"
    assert errors(lint_build(tilecheck, barrier_if("__CUDA_ARCH__ >= 800"), both)) == ["missing-barrier"]


def test_limits_are_those_of_the_gpu(tilecheck):
    source = """__global__ void k() { extern __shared__ float line[]; line[threadIdx.x] = 1; }
void host() {
  cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 128 << 10);
  k<<<1, 64, 128 << 10>>>();
}
"""
    lint_build(tilecheck, source, "nvcc -gencode arch=compute_75,code=sm_87").assert_clean()
    assert errors(lint_build(tilecheck, source, "nvcc -arch=compute_75 -code=sm_80,sm_86")) == ["launch-limit"]


def test_kokkos_wrapper_and_unbuilt_modules(tilecheck):
    command = "/opt/kokkos/bin/nvcc_wrapper -arch=sm_90 @a.cpp.o.modmap"
    assert errors(lint_build(tilecheck, mirror() + LAUNCH, command, name="a.cpp")) == ["missing-barrier"]


def test_toolkit_in_debians_layout_comes_before_cuda_home(tilecheck):
    ours = Path(shutil.which("nvcc")).parent.parent
    headers = tilecheck.folder / "usr/include"
    headers.mkdir(parents=True)
    for header in (ours / "targets/x86_64-linux/include").iterdir():
        (headers / header.name).symlink_to(header)
    tilecheck.write("usr/include/only_here.h", "#define FOUND 1\n")
    tilecheck.write("usr/bin/nvcc", "").chmod(0o755)
    (tilecheck.folder / "usr/lib/cuda").mkdir(parents=True)
    (tilecheck.folder / "usr/lib/cuda/nvvm").symlink_to(ours / "nvvm")
    source = "#include <only_here.h>\n" + barrier_if("FOUND").replace("= threadIdx.x", "= sinf(threadIdx.x)")
    result = lint_build(tilecheck, source, f"{tilecheck.folder}/usr/bin/nvcc", CUDA_HOME=str(ours))
    result.assert_clean()
    assert result.report["kernels"][0]["verdict"] == "proved"


def test_host_code_lacks_the_architecture(tilecheck):
    size = "#ifdef __CUDA_ARCH__\nconstexpr int kThreads = 64;\n#else\nconstexpr int kThreads = 128;\n#endif\n"
    source = mirror("__syncthreads();", size) + LAUNCH.replace("64", "kThreads")
    assert set(errors(tilecheck.check("lint", tilecheck.write("a.cu", source)))) == {"out-of-tile"}


@pytest.mark.parametrize(
    "source",
    [
        mirror().replace("  __shared__", "#if __CUDA_ARCH__ >= 1000\n  __shared__").replace("}\n", "#endif\n}\n"),
        "#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 1000\n" + mirror() + "#endif\n",
    ],
    ids=["body", "definition"],
)
def test_kernel_that_is_compiled_out_names_its_architecture(tilecheck, source):
    result = tilecheck.check("lint", tilecheck.write("a.cu", source))
    (kernel,) = result.report["kernels"]
    assert (result.status, kernel["verdict"]) == (2, "unchecked")
    assert "--arch sm_100" in kernel["reasons"][0]


def test_what_only_nvcc_takes(tilecheck):
    before = r"""#include <cooperative_groups.h>
#include <cuda_fp16.h>
#define UNROLL #pragma unroll
struct Counter { int value = 0; };
__managed__ unsigned total;
__shared__ Counter outer;
constexpr char kType[] = ".u32";
template <bool B> __device__ void unused(int x) {
  if constexpr (B) asm volatile("mov.u32 %1, %2;" ::"r"(x));
}
template <class T> __device__ int sized() { T::Word word = 1; return T().times<2>(word); }
struct Narrow {
  using Word = short;
  const void *__restrict__ pointers[2];
  template <int N> __device__ int times(int x) { *this = Narrow(); return N * x; }
};
"""
    between = r"""  static __shared__ Counter inner;
  unsigned lane;
  asm volatile("mov%1 %0, %laneid;" : "=r"(lane) : "C"(kType));
  half2 sum;
  sum = {};
  UNROLL
  for (int trip = 0; trip < 2; ++trip) unused<false>(trip);
  __nv_atomic_fetch_add(&total, __nv_bswap32(lane) + sized<Narrow>(), __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
  if (threadIdx.x == cooperative_groups::this_cluster().block_rank()) inner.value = outer.value = __low2float(sum);"""
    launch = "void host(float *out) { mirror << <1, 64 >> > (out); }\n"
    result = tilecheck.check("lint", tilecheck.write("a.cu", mirror(between, before) + launch))
    assert errors(result) == ["missing-barrier"]


def test_library_kernels_count_once_the_user_leads_to_them(tilecheck):
    unused = (mirror() + "inline " + LAUNCH).replace("mirror", "unused").replace("host", "other")
    used = mirror(before="template <int> ") + "template <int N> " + LAUNCH.replace("mirror", "mirror<N>")
    tilecheck.write("library/kernels.cuh", unused + used)
    source = tilecheck.write("a.cu", "#include <kernels.cuh>\nvoid user(float *out) { host<1>(out); }\n")
    result = tilecheck.check("lint", source, "--", "-isystem", "library")
    assert errors(result) == ["missing-barrier"]
    assert [kernel["name"] for kernel in result.report["kernels"]] == ["mirror"]


def test_standard_headers_are_only_those_included(tilecheck):
    own = "namespace std { struct mt19937 { int seed; }; }\n"
    tilecheck.check("lint", tilecheck.write("a.cu", own + barrier_if("1"))).assert_clean()
    tilecheck.check("lint", tilecheck.write("b.cu", "std::vector<int> sizes;\n" + mirror())).assert_refused("vector")


def test_macro_before_an_include_configures_it(tilecheck):
    source = "#define __CUDA_NO_HALF_OPERATORS__\n#include <cuda_fp16.h>\n"
    source += "__device__ half operator+(const half &a, const half &) { return a; }\n"
    tilecheck.check("lint", tilecheck.write("a.cu", source + barrier_if("1"))).assert_clean()


def test_all_errors_can_be_shown_and_a_missing_header_explains_only_its_own(tilecheck):
    source = tilecheck.write("a.cu", "#include <absent.h>\nint first = 1\nint second = 2\n" + barrier_if("1"))
    (error,) = tilecheck.check("lint", source).report["errors"]
    assert "expected ';'" in error and "1 more" in error and "absent.h" not in error
    assert len(tilecheck.check("lint", source, "--", "-ferror-limit=0").report["errors"]) == 2


def test_long_instance_has_a_short_name_that_selects_it(tilecheck):
    wide = "Wide<" * 40 + "int" + ">" * 40
    kernel = mirror(
        "  if (sizeof(T) == sizeof(int)) __syncthreads();", "template <class> struct Wide {};\ntemplate <class T> "
    )
    launches = f"void host(float *out) {{ mirror<int><<<1, 64>>>(out); mirror<{wide}><<<1, 64>>>(out); }}\n"
    source = tilecheck.write("a.cu", kernel + launches)
    assert "'mirror<#2>'" in tilecheck("lint", source).stdout
    assert errors(tilecheck.check("lint", source, "--kernel", "mirror<#2>")) == ["missing-barrier"]


DISPATCHED = """#include <torch/extension.h>
template <class T> __global__ void widen(T *out) {
  extern __shared__ float sums[];
  sums[threadIdx.x] = out[threadIdx.x] * 2;
}
void host(torch::Tensor x) {
  auto y = torch::empty({64}, torch::dtype(torch::kFloat32).device(torch::kCUDA));
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "widen", [&] {
    widen<scalar_t><<<1, 64, 64 * sizeof(scalar_t)>>>(y.data_ptr<scalar_t>());
  });
}
"""


def test_stand_in_dispatches_narrow_types(tilecheck):
    flags = ["-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__", "-D__CUDA_NO_BFLOAT16_CONVERSIONS__"]
    assert errors(tilecheck.check("lint", tilecheck.write("a.cu", DISPATCHED), *flags)) == ["out-of-tile"]


def test_launch_that_the_stand_in_loses_is_reported(tilecheck):
    kept = DISPATCHED.replace("sizeof(scalar_t)", "sizeof(float)")
    lost = "void other(torch::Tensor x) { auto y = x.unheard_of(); widen<int><<<1, 64>>>(y.data_ptr<int>()); }\n"
    result = tilecheck.check("lint", tilecheck.write("a.cu", kept + lost))
    (kernel,) = result.report["kernels"]
    assert kernel["verdict"] == "unknown"
    assert any("unheard_of" in reason for reason in kernel["reasons"])


@pytest.mark.parametrize("headers", ["lib/python3.12/site-packages/torch/include", "include"])
def test_pytorch_is_found_in_the_active_environment(tilecheck, headers):
    tilecheck.write(f"env/{headers}/ATen/ATen.h", "#pragma once\n#define FOUND 1\n")
    source = tilecheck.write("a.cu", "#include <ATen/ATen.h>\n" + barrier_if("FOUND"))
    tilecheck.check("lint", source, VIRTUAL_ENV=str(tilecheck.folder / "env")).assert_clean()
    assert tilecheck("lint", source).status == 1


@pytest.mark.parametrize(
    "statement",
    [
        "out[64] = Traits::Number(3);",
        "out[64] = sizeof(Traits::Number);",
        'asm volatile("st.global.f32 [%1], %0;" ::"f"(1.0f) "l"(out + 64));',
    ],
)
def test_what_only_nvcc_accepts_loses_no_instantiation(tilecheck, statement):
    source = "struct Plain { using Number = int; };\ntemplate <class Traits> " + mirror(statement)
    source += LAUNCH.replace("mirror", "mirror<Plain>")
    assert errors(tilecheck.check("lint", tilecheck.write("a.cu", source))) == ["missing-barrier"]


def test_template_of_a_known_library_is_listed_only_where_it_is_launched(tilecheck):
    tilecheck.write(
        "lib/include/cutlass/cutlass.h", "template <int> " + mirror() + "template <int> __global__ void idle() {}"
    )
    source = tilecheck.write("a.cu", "#include <cutlass/cutlass.h>\n" + LAUNCH.replace("mirror", "mirror<1>"))
    result = tilecheck.check("lint", source, "-Ilib/include")
    assert [(kernel["name"], kernel["verdict"]) for kernel in result.report["kernels"]] == [("mirror", "faulty")]


def test_a_missing_typename_in_a_template_argument_loses_no_instantiation(tilecheck):
    source = """template <class T, int N> __device__ T *carve(int *pool) { return reinterpret_cast<T *>(pool) + N; }
struct Floats { using Element = float; };
template <class C> __global__ void flip(float *out) {
  __shared__ int pool[64];
  auto *tile = carve<C::Element, 0>(pool);
  tile[threadIdx.x] = out[threadIdx.x];
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
void launch(float *out) { flip<Floats><<<1, 64>>>(out); }
"""
    result = tilecheck.check("lint", tilecheck.write("flip.cu", source))
    assert (result.status, [alarm["rule"] for alarm in result.alarms]) == (1, ["missing-barrier"])


def test_a_real_cublas_goes_with_the_stand_ins_for_other_libraries(tilecheck):
    tilecheck.write("cublas_v2.h", "#pragma once\nenum cublasStatus_t { CUBLAS_STATUS_SUCCESS };\n")
    source = "#include <cusparse.h>\n#include <cusolverDn.h>\n__global__ void k(int *out) { out[0] = 1; }\n"
    tilecheck.check("lint", tilecheck.write("k.cu", source + "#include <cublas_v2.h>\n"), "-I.").assert_clean()
