"""`lint` and `run` agree on each line's conflict and advice, and following the advice cures it."""

import pytest

BOTH = pytest.mark.parametrize("command", ["lint", "run"])
PRELUDE = """#include <cuda_fp16.h>
struct Four { int v[4]; };
__device__ inline unsigned fragments(const void *row) {
  unsigned a, b;
  const unsigned at = __cvta_generic_to_shared(row);
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];" : "=r"(a), "=r"(b) : "r"(at));
  return a ^ b;
}
"""


def program(**kernels):
    """Each kernel runs as one warp, and has `t`, the buffers `in` and `out`, and `n`, which is 64."""
    text = PRELUDE
    for name, body in kernels.items():
        text += (
            f"__global__ void {name}(const float *in, float *out, int n) {{\nconst int t = threadIdx.x;\n{body}\n}}\n"
        )
    launches = "".join(f"{name}<<<1, 32, 20000>>>(in, out, 64);\n" for name in kernels)
    return text + f"int main() {{\nfloat *in, *out;\ncudaMalloc(&in, 65536), cudaMalloc(&out, 65536);\n{launches}}}\n"


def conflicts(result):
    assert result.alarms == [] and result.report["errors"] == []
    return {
        (finding["kernel"], finding["line"]): (finding["conflict"]["degree"], finding["help"])
        for finding in result.findings
    }


def tile(declaration, length, element, read):
    """Lanes fill rows side by side, and then each reads its own row."""
    return f"""{declaration}
for (int r = 0; r < 32; ++r) for (int c = t; c < {length}; c += 32) {element} = in[r * {length} + c];
__syncthreads();
float sum = 0;
{read}
out[t] = sum;"""


FLAT, SQUARE = "__shared__ float s[32 * 68];", "__shared__ float s[32][64];"
MATRIX = """__shared__ alignas(16) half s[32][ROW];
for (int i = t; i < 256; i += 32) *reinterpret_cast<uint4 *>(&AT(i / 8, i % 8 * 8)) = ((const uint4 *)in)[i];
__syncthreads();
out[t] = fragments(&AT(t % 16, t / 16 * 8));"""
WIDE_ROWS = "make the rows 68 floats instead of 64"
KERNELS = {
    "column": (tile(SQUARE, 64, "s[r][c]", "sum = s[t][0];"), 32, "make the rows 65 floats instead of 64"),
    "unrolled": (tile(SQUARE, 64, "s[r][c]", "for (int c = 0; c < 64; ++c) sum += s[t][c];"), 8, WIDE_ROWS),
    "unknownLength": (tile(SQUARE, 64, "s[r][c]", "for (int c = 0; c < n; ++c) sum += s[t][c];"), 8, WIDE_ROWS),
    "rolled": (
        tile(SQUARE, 64, "s[r][c]", "#pragma unroll 1\nfor (int c = 0; c < 64; ++c) sum += s[t][c];"),
        32,
        "make the rows 65 floats instead of 64",
    ),
    "pairs": (tile(SQUARE, 64, "s[r][c]", "sum = s[t][2] * s[t][3];"), 16, "make the rows 66 floats instead of 64"),
    "flat": (
        tile(FLAT, 64, "s[r * 64 + c]", "for (int c = 0; c < 64; ++c) sum += s[t * 64 + c];"),
        8,
        WIDE_ROWS + ", so that element i is at i + i / 64 * 4",
    ),
    "unknownPitch": (
        tile(FLAT, 64, "s[r * n + c]", "for (int c = 0; c < 64; ++c) sum += s[t * n + c];"),
        32,
        "make the rows 65 floats instead of 64, so that element i is at i + i / 64",
    ),
    "secondView": (
        tile("extern __shared__ float pool[]; float *s = pool + 100;", 48, "s[r * 48 + c]", "sum = s[t * 48];"),
        16,
        "make the rows 49 floats instead of 48, so that element i is at i + i / 48",
    ),
    "doubles": (
        tile("__shared__ double s[32][32];", 32, "s[r][c]", "sum = s[t][1];"),
        16,
        "make the rows 33 doubles instead of 32",
    ),
    "noRoom": (
        tile("__shared__ float s[192][64];", 64, "s[r][c]", "sum = s[t][0];"),
        32,
        "keep [row][column] at [row][column ^ (row % 32)]",
    ),
    "matrices": (
        MATRIX.replace("ROW", "64")
        .replace("AT(i / 8, i % 8 * 8)", "s[i / 8][i % 8 * 8]")
        .replace("AT(t % 16, t / 16 * 8)", "s[t % 16][t / 16 * 8]"),
        8,
        "make the rows 72 halves instead of 64; or, with no more memory, "
        "keep [row][column] at [row][column ^ (row % 8 * 8)]",
    ),
    "structCopy": (
        "__shared__ int4 s[32];\ns[t] = ((const int4 *)in)[t];\n__syncthreads();\n"
        "Four f = *reinterpret_cast<Four *>(&s[t ^ 1]);\nout[t] = f.v[0] * f.v[1] + f.v[2] * f.v[3];",
        None,
        None,
    ),
}


def test_lint_and_run_give_each_line_one_degree_and_one_advice(tilecheck):
    text = program(**{name: body for name, (body, _, _) in KERNELS.items()})
    source = tilecheck.write("k.cu", text.replace("noRoom<<<1, 32, 20000", "noRoom<<<1, 32"))
    of_lint, of_run = (conflicts(tilecheck.check(command, source)) for command in ("lint", "run"))
    assert {kernel: found for (kernel, _), found in of_run.items()} == {
        name: (degree, advice) for name, (_, degree, advice) in KERNELS.items() if degree
    }
    assert of_lint == of_run


@BOTH
def test_the_printed_index_cures_the_conflict(tilecheck, command):
    def check(row, index):
        tilecheck.write("index.h", f"#define ROW {row}\n#define AT(row, column) s[row][{index}]\n")
        return conflicts(tilecheck.check(command, tilecheck.write("k.cu", '#include "index.h"\n' + program(k=MATRIX))))

    ((_, advice),) = check(64, "column").values()
    swizzle = advice.rpartition("[row][")[2].removesuffix("]").replace("row", "(row)").replace("column", "(column)")
    assert check(64, swizzle) == {}
    assert check(advice.split()[3], "column") == {}


@BOTH
def test_advice_that_helps_one_line_names_those_that_it_leaves(tilecheck, command):
    read = "for (int c = 0; c < 32; ++c) sum += s[t][c] * in[c], __syncwarp();\nsum += s[0][t % 2 * 32];"
    found = conflicts(tilecheck.check(command, tilecheck.write("k.cu", program(k=tile(SQUARE, 64, "s[r][c]", read)))))
    assert found["k", 15] == (
        32,
        "make the rows 65 floats instead of 64; that takes fewer wavefronts in all, but leaves conflicts on line 16",
    )
    assert found["k", 16] == (
        2,
        "no padding or XOR swizzle removes this: let neighbouring lanes use neighbouring words",
    )


TENSOR_COPY = r"""#include <cuda.h>
#include <cuda/barrier>
#include <cuda/ptx>
#include <cuda_fp16.h>
__global__ void k(const __grid_constant__ CUtensorMap map, uint4 *out) {
  __shared__ alignas(1024) half s[32][64];
  __shared__ uint64_t full;
  namespace ptx = cuda::ptx;
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&full, 1);
    ptx::fence_proxy_async();
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, sizeof s);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, s, &map, {0, 0}, &full);
  }
  __syncthreads();
  while (!ptx::mbarrier_try_wait_parity(&full, 0)) {}
  const int row = threadIdx.x, column = 8;
  out[row] = *reinterpret_cast<uint4 *>(&s[row][INDEX]);
}
int main() {
  half *in;
  uint4 *out;
  cudaMallocManaged(&in, 4096), cudaMallocManaged(&out, 512);
  for (int i = 0; i < 2048; ++i) in[i] = i;
  CUtensorMap map;
  const cuuint64_t sizes[] = {64, 32}, strides[] = {128};
  const cuuint32_t box[] = {64, 32}, steps[] = {1, 1};
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, in, sizes, strides, box, steps,
                         CU_TENSOR_MAP_INTERLEAVE_NONE, MODE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  k<<<1, 32>>>(map, out);
  cudaDeviceSynchronize();
  for (int row = 0; row < 32; ++row)
    if (memcmp(&out[row], &in[64 * row + 8], 16) != 0) return 3;
}
"""


@BOTH
def test_a_tensor_copys_tile_gets_a_swizzle_that_the_hardware_has(tilecheck, command):
    def check(mode, index):
        result = tilecheck.check(
            command, tilecheck.write("k.cu", TENSOR_COPY.replace("MODE", mode).replace("INDEX", index))
        )
        assert result.status == 0
        return list(conflicts(result).values())

    mode, index = "CU_TENSOR_MAP_SWIZZLE_128B", "column ^ (row % 8 * 8)"
    advice = f"give the tensor map {mode}, align the tile to 1024 bytes, and find [row][column] at [row][{index}]"
    assert check("CU_TENSOR_MAP_SWIZZLE_NONE", "column") == [(8, advice)]
    assert check(mode, index) == []


FILL = "for (int r = 0; r < 32; ++r) for (int c = t; c < 64; c += 32) s[r][c] = in[r * 64 + c];\n__syncthreads();\n"
READS = {
    "cast": ("float4 v = *reinterpret_cast<float4 *>(&s[t][4]); out[t] = v.x + v.y + v.z + v.w;", "64 + 4"),
    "subscript": ("((float4 *)out)[t] = reinterpret_cast<float4 *>(&s[t][4])[0];", "64 + 4"),
    "reference": ("((float2 *)out)[t] = reinterpret_cast<float2 &>(s[t][2]);", "64 + 2"),
    "matrices": ("const float *row = &s[t % 16][t / 16 * 4]; out[t] = fragments(row);", "64 + 4"),
    "nextVector": ("((float4 *)out)[t] = reinterpret_cast<float4 *>(&s[t / 2 * 2][60])[1];", "64"),
    "movedPointer": ("const float *row = &s[t % 16][0]; row += 64; out[t] = *row;", "64"),
    "addedInAssembly": (
        "unsigned a, at = __cvta_generic_to_shared(&s[t % 16][0]);\n"
        'asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1 + 256];" : "=r"(a) : "r"(at)); out[t] = a;',
        "64",
    ),
    "unalignedStruct": ("Four f = *(Four *)&s[t % 16][62]; out[t] = f.v[0] + f.v[3];", "64"),
    "widerElsewhere": ("out[t] = s[t][0]; if (n == 5) ((float4 *)out)[t] = *(float4 *)&s[0][4];", "64"),
}


def test_fix_pads_through_casts_only_where_no_access_can_leave_its_row(tilecheck):
    def text(length_of):
        declaration = "__shared__ alignas(16) float s[32][{}];\n"
        return program(**{name: declaration.format(length_of(name)) + FILL + READS[name][0] for name in READS})

    source = tilecheck.write("k.cu", text(lambda _: "64"))
    assert {kernel for kernel, _ in conflicts(tilecheck.check("lint", source))} == set(READS)
    left = conflicts(tilecheck.check("lint", "--fix", source))
    assert source.read_text() == text(lambda name: READS[name][1])
    assert {kernel for kernel, _ in left} == {name for name in READS if READS[name][1] == "64"}


PIPELINE = """__global__ void k(const float *in, float *out, int tiles) {
  __shared__ float s[128];
  const int t = threadIdx.x;
  float sum = 0;
  auto fetch = [&](int stage) { s[stage % 2 * 64 + t] = in[stage * 64 + t]; };
  auto use = [&](int stage) { sum += s[stage % 2 * 64 + 63 - t]; };
  auto reduce = [&] {
    s[t] = sum;
    __syncthreads();
    sum += s[t ^ 32];
    __syncthreads();
  };
  for (int tile = 0; tile < tiles; ++tile) {
    for (int step = 0; step < 4; ++step) {
      if (step % 2 == 1) use(step / 2 + 1);
      if (step % 2 == 1) continue;
      fetch(step / 2 + 1);
      __syncthreads();
    }
    BARRIER reduce();
  }
  out[t] = sum;
}
int main() {
  float *in, *out;
  cudaMalloc(&in, 4096), cudaMalloc(&out, 4096);
  k<<<1, 64>>>(in, out, 2);
}
"""


@BOTH
def test_a_barrier_is_advised_on_the_side_of_a_call_where_it_helps(tilecheck, command):
    (alarm,) = tilecheck.check(command, tilecheck.write("k.cu", PIPELINE), "-DBARRIER=").alarms
    assert alarm["help"] == "put __syncthreads() between lines 15 and 20"
    tilecheck.check(command, "k.cu", "-DBARRIER=__syncthreads();").assert_clean()
