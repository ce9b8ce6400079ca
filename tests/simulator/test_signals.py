"""Threads that signal to one another through a word of shared memory, as nvcc and Clang compile them."""

import pytest

# Each is correct by the PTX memory model, and loses that with FENCE or WAIT defined away.
PATTERNS = {
    "volatile flag": """if (t == 32) { data = p[0]; FENCE; *flag = 1; }
        if (t == 0) { WAIT(while (*flag == 0) {}); FENCE; p[1] = data; }""",
    "flag that is polled with sleeps and reset": """if (t == 32) { data = p[0]; FENCE; atomicExch(&word, 1); }
        if (t == 0) { WAIT(while (*flag == 0) __nanosleep(20)); FENCE; p[1] = data; word = 0; }""",
    "lock with a volatile release": """if (t % 32 == 0) {
        WAIT(while (atomicCAS(&word, 0, 1) != 0) {}); FENCE; data += t + 1; FENCE; *flag = 0; }
        __syncthreads(); p[t] = data;""",
    "last arrival resets the counter": """if (t == 0) data = p[0]; FENCE;
        const int before = atomicAdd(&word, 1); WAIT(if (before == 63)) { FENCE; p[1] = data; word = 0; }""",
}


def check(tilecheck, command, name, fence="__threadfence_block()", wait="__VA_ARGS__"):
    source = tilecheck.write(
        "k.cu",
        f"""#define FENCE {fence}
#define WAIT(...) {wait}
__global__ void k(int *p) {{
  __shared__ int data, word;
  volatile int *flag = &word;
  const int t = threadIdx.x;
  if (t == 0) data = word = 0;
  __syncthreads();
  {PATTERNS[name]}
}}
""",
    )
    arguments = ["--kernel", "k", "--grid", 1, "--block", 64]
    return tilecheck.check(command, source, *arguments, *(["--arg", "i32[64]:random"] if command == "sim" else []))


@pytest.mark.parametrize("command", ["sim", "lint"])
@pytest.mark.parametrize("name", PATTERNS)
def test_signal_with_fences_is_silent(tilecheck, command, name):
    check(tilecheck, command, name).assert_clean()


@pytest.mark.parametrize("missing", [{"fence": ""}, {"wait": ""}], ids=["fence", "wait"])
@pytest.mark.parametrize("name", PATTERNS)
def test_signal_that_lacks_a_part_is_a_race(tilecheck, name, missing):
    rules = {alarm["rule"] for alarm in check(tilecheck, "sim", name, **missing).alarms}
    # Without the wait, all threads may store the result.
    assert rules - {"global-race"} == {"missing-barrier"}
