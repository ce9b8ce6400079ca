"""Races, overruns and wrapped offsets in global memory, as `lint` finds them in a library."""

import pytest

SOURCE = """__device__ unsigned done;
__global__ void k(const int *in, int *out, int n, int m) {{
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  {body}
}}
void launch(int *in, int *out, int n, int m) {{ {launch} }}
"""
ONE_BLOCK = "k<<<1, 256>>>(in, out, n, m);"
GRID = "k<<<(n + 255) / 256, 256>>>(in, out, n, m);"
LAST_BLOCK = """__shared__ bool isLast;
  if (t == 0) {{ out[1 + blockIdx.x] = blockIdx.x + 1; __threadfence(); isLast = atomicInc(&done, 7) == 7; {} }}
  __syncthreads();
  if (isLast && t == 0) for (int b = 0; b < 8; ++b) out[0] += out[1 + b];"""
EIGHT_BLOCKS = "k<<<8, 64>>>(in, out, n, m);"


def allocating(count, launch):
    return f"cudaMalloc(&in, 4 * ({count})); cudaMalloc(&out, 4 * ({count})); {launch}"


def lint(tilecheck, body, launch):
    return tilecheck.check("lint", tilecheck.write("k.cu", SOURCE.format(body=body, launch=launch)))


ERRORS = {
    "no barrier": ("global-race", "out[t] = in[t]; out[256 + t] = out[255 - t];", ONE_BLOCK),
    "no barrier and no launch": ("global-race", "out[t] = in[t]; out[1024 + t] = out[t ^ 1];", ""),
    "a sum by plain stores": ("global-race", "if (i < n) out[0] += in[i];", GRID),
    "a sum over blocks": ("global-race", "if (t == 0) out[0] += in[blockIdx.x] + 1;", GRID),
    "a barrier does not reach other blocks": (
        "global-race",
        "out[i] = in[i]; __syncthreads(); out[4096 + i] = out[(i + 256) % 1024];",
        "k<<<4, 256>>>(in, out, n, m);",
    ),
    "one buffer passed twice": ("global-race", "out[t] = in[t + 1] + 1;", "k<<<1, 256>>>(out, out, n, m);"),
    "a ticket with no fence after it": ("global-race", LAST_BLOCK.format(""), EIGHT_BLOCKS),
    "past an allocation": (
        "invalid-global-access",
        "out[i] = in[i];",
        allocating(1000, "k<<<4, 256>>>(in, out, n, m);"),
    ),
    "past the rest of an allocation": (
        "invalid-global-access",
        "out[t] = in[t];",
        allocating(256, "k<<<1, 256>>>(in + 1, out, n, m);"),
    ),
    "an unsigned offset": ("index-overflow", "out[blockIdx.x * m + t] = 1;", "k<<<200000, 256>>>(in, out, n, 30000);"),
    "a signed offset under a bound": (
        "index-overflow",
        "const int row = blockIdx.x; int *p = out + row * 65536; for (int j = 0; j < 2; ++j) *p++ = 1;",
        "if (n > 0 && n <= 40000) k<<<n, 1>>>(in, out, n, m);",
    ),
}


@pytest.mark.parametrize("name", ERRORS)
def test_fault_that_nothing_cures_fails(tilecheck, name):
    rule, body, launch = ERRORS[name]
    result = lint(tilecheck, body, launch)
    assert {alarm["rule"] for alarm in result.alarms if alarm["severity"] == "error"} == {rule}
    assert result.status == 1


WARNINGS = {
    "a histogram by plain stores": ("global-race", "if (i < n) out[in[i]] += 1;", GRID),
    "a length that must be a multiple of 3": (
        "invalid-global-access",
        "if (3 * i < n) out[3 * i + 2] = 1;",
        allocating("n", GRID),
    ),
    "a ragged last block": ("invalid-global-access", "out[i] = in[i];", allocating("n", GRID)),
}


@pytest.mark.parametrize("name", WARNINGS)
def test_fault_that_sizes_or_data_cure_is_a_warning(tilecheck, name):
    rule, body, launch = WARNINGS[name]
    result = lint(tilecheck, body, launch)
    assert {(alarm["severity"], alarm["rule"]) for alarm in result.alarms} == {("warning", rule)}
    assert result.status == 0


CLEAN = {
    "a barrier": ("out[t] = in[t]; __syncthreads(); out[256 + t] = out[255 - t];", ONE_BLOCK),
    "two buffers": ("out[t] = in[t + 1] + 1;", ONE_BLOCK),
    "two halves of one buffer": ("out[t] = in[255 - t];", "k<<<1, 256>>>(out + 256, out, n, m);"),
    "atomics": ("if (i < n) atomicAdd(out, in[i]);", GRID),
    "one value from all": ("if (in[i] > 3) out[0] = 1;", GRID),
    "a free stride": ("out[blockIdx.x * m + t] += in[t];", GRID),
    "a scatter": ("if (i < n) out[in[i]] = i;", GRID),
    "a block that the caller picks": ("out[blockIdx.x * 64 + t] += in[t];", ""),
    "a clamped load that is dropped": ("const int x = out[min(t, 99)]; if (t < 100) out[t] = x + 1;", ONE_BLOCK),
    "a fenced ticket": (LAST_BLOCK.format("__threadfence();"), EIGHT_BLOCKS),
    "a wait for the block before": (
        "if (t == 0) { if (blockIdx.x > 0) { while (atomicAdd(out + 100 + blockIdx.x - 1, 0) == 0) {}"
        " __threadfence(); } out[0] += 1; __threadfence(); atomicExch(out + 100 + blockIdx.x, 1); }",
        EIGHT_BLOCKS,
    ),
    "a guard": ("if (i < n) out[i] = in[i];", allocating("n", GRID)),
    "a wide offset": ("out[size_t(blockIdx.x) * m + t] = 1;", "k<<<200000, 256>>>(in, out, n, 30000);"),
    "sizes with no bound": ("out[blockIdx.x * 65536 + t] = 1;", "k<<<n, 256>>>(in, out, n, m);"),
    "rows that offsets delimit": ("if (i < n) for (int j = in[i]; j < in[i + 1]; ++j) out[j] *= 3;", GRID),
    "one warp for each row": ("if (t % 32 == 0) out[blockIdx.x] += in[i] + 1;", ""),
    "as many rows of blocks as channels": ("out[i * 3 + blockIdx.y] += 1;", ""),
    "a hash": ("atomicAdd(out + i * 2654435761u % 1000, 1);", "k<<<64, 256>>>(in, out, n, m);"),
}


@pytest.mark.parametrize("name", CLEAN)
def test_correct_kernel_has_no_alarm(tilecheck, name):
    lint(tilecheck, *CLEAN[name]).assert_clean()


def test_kernel_for_one_thread_is_not_tried_with_many(tilecheck):
    tilecheck.check("lint", tilecheck.write("k.cu", "__global__ void step(int *count) { *count += 1; }")).assert_clean()


@pytest.mark.parametrize(
    ("update", "alarms"),
    [
        ("if (i + 8 < next) ++out[0];", ["warning"]),
        ("if (i + 8 < next) atomicAdd(out, 1);", []),
    ],
)
def test_an_update_for_each_edge_of_a_graph(tilecheck, update, alarms):
    source = f"""__global__ void visit(const int *starts, const int *edges, int *out, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int edge = starts[i]; edge < starts[i + 1]; ++edge) {{
    const int next = edges[edge];
    {update}
  }}
}}
void launch(int *starts, int *edges, int *out, int n) {{ visit<<<(n + 63) / 64, 64>>>(starts, edges, out, n); }}
"""
    result = tilecheck.check("lint", tilecheck.write("visit.cu", source))
    assert [(alarm["rule"], alarm["severity"]) for alarm in result.alarms] == [("global-race", one) for one in alarms]
