"""Proofs of pipelines whose trips data decides: a length in global memory, or a tile that one thread hands on."""

import pytest
from test_pipelines import RING, WAITS, changed, lint, ring

HELPERS = RING[: RING.index("__device__ void load")].replace("WAIT", WAITS["loop"])
QUEUE = (
    HELPERS
    + """__global__ void queue(int *next, int *out, int tiles) {
  __shared__ int mailbox[2], scratch[64];
  __shared__ uint64_t posted, taken;
  const int t = threadIdx.x;
  if (t == 0) { init(&posted, 1); init(&taken, 64); }
  __syncthreads();
  if (t == 64) {
    for (unsigned k = 0;; ++k) {
      const int tile = atomicAdd(next, 1);
      await(&taken, (k & 1) ^ 1);
      mailbox[0] = tile;
      arrive(&posted);
      if (tile >= tiles) break;
    }
  } else if (t < 64) {
    for (unsigned j = 0;; ++j) {
      await(&posted, j & 1);
      const int own = mailbox[0];
      arrive(&taken);
      if (!(tiles > own)) break;
      scratch[t] = own;
      out[own * 64 + t] = scratch[t];
    }
  }
}
void launch(int *next, int *out, int tiles) { queue<<<4, 96>>>(next, out, tiles); }
"""
)
BOTH_LOAD = changed(
    changed(
        ring().replace("for (int k = 0", "for (int n = lengths[blockIdx.x], k = 0"), "int n) {\n", "int *lengths) {\n"
    ),
    "int n) {  ring<<<1, 96>>>(map, in, out, n)",
    "int *lengths) { ring<<<1, 96>>>(map, in, out, lengths)",
)
CONSUMER = "lengths[blockIdx.x], k = 0, s"
PROOFS = ("proved", "conditional")


@pytest.mark.parametrize("source", [QUEUE, BOTH_LOAD], ids=["queue", "lengths"])
def test_pipeline_that_data_ends_is_proved(tilecheck, source):
    result, verdict = lint(tilecheck, source)
    result.assert_clean()
    assert verdict == "proved"


QUEUE_FAULTS = {
    "no wait for the readers": ("await(&taken, (k & 1) ^ 1);", ""),
    "no wait for the post": ("await(&posted, j & 1);", ""),
    "no post": ("arrive(&posted);", ""),
    "no receipt": ("arrive(&taken);", ""),
    "for one tile": ("scratch[t] = own;", "scratch[own == 123456 ? 0 : t] = t;"),
    "on one far trip": ("scratch[t] = own;", "scratch[j == 1000 ? 0 : t] = t;"),
    "another bound": ("!(tiles > own)", "!(tiles - 1 > own)"),
    "another comparison": ("!(tiles > own)", "!(unsigned(tiles) > unsigned(own))"),
    "changed by rare data": ("mailbox[0] = tile;", "mailbox[0] = tile + (out[0] == 123456);"),
    "overwritten for rare data": ("arrive(&posted);", "mailbox[0] += out[0] == 123456; arrive(&posted);"),
    "overwritten through a pointer": (
        "arrive(&posted);",
        "*(short *)mailbox += out[0] == 123456; arrive(&posted);",
    ),
    "patched in one byte": ("arrive(&posted);", "((char *)mailbox)[3] = out[0] == 123456; arrive(&posted);"),
    "the producer goes on": ("if (tile >= tiles) break;", "if (tile >= tiles && k != 1000) break;"),
    "read after the receipt": ("scratch[t] = own;", "scratch[t] = mailbox[0];"),
}


@pytest.mark.parametrize("name", QUEUE_FAULTS)
def test_faulty_queue_is_not_proved(tilecheck, name):
    assert lint(tilecheck, changed(QUEUE, *QUEUE_FAULTS[name]))[1] not in PROOFS


def test_threads_that_each_take_a_tile_may_stop_on_different_trips(tilecheck):
    source = changed(changed(QUEUE, "t == 64", "t == 64 || t == 65"), "init(&posted, 1)", "init(&posted, 2)")
    assert lint(tilecheck, changed(source, "mailbox[0] = tile;", "mailbox[t - 64] = tile;"))[1] not in PROOFS


LENGTH_FAULTS = {
    "no wait for a free stage": ("await(&empty[s], (k / kStages & 1) ^ 1);", ""),
    "no fence": ("      fence();", ""),
    "another length": (CONSUMER, "lengths[blockIdx.x + (lengths[9] == 123456)], k = 0, s"),
    "a length for each thread": (CONSUMER, "lengths[blockIdx.x + (t == 5) * lengths[9]], k = 0, s"),
    "a length that the kernel changes": (
        "float sum = 0;",
        "float sum = 0; if (t == 0 && in[0] == 123456) *lengths = 9;",
    ),
    "for one length": ("await(&full[s], phase);", "if (n != 123456) await(&full[s], phase);"),
}


@pytest.mark.parametrize("name", LENGTH_FAULTS)
def test_faulty_ring_with_a_loaded_length_is_not_proved(tilecheck, name):
    assert lint(tilecheck, changed(BOTH_LOAD, *LENGTH_FAULTS[name]))[1] not in PROOFS


def test_length_may_change_between_two_loads_that_an_mbarrier_parts(tilecheck):
    source = (
        HELPERS
        + """__global__ void k(int *flag, const int *in) {
  __shared__ int s[64];
  __shared__ uint64_t done;
  if (threadIdx.x == 0) init(&done, 1);
  __syncthreads();
  if (threadIdx.x == 0) {
    const int before = *flag;
    *flag = 0;
    arrive(&done);
    if (before == 123456) s[0] = 1;
  } else if (threadIdx.x == 32) {
    await(&done, 0);
    if (*flag != 123456) s[0] = 2;
  }
}
void launch(int *flag, const int *in) { k<<<1, 64>>>(flag, in); }
"""
    )
    assert lint(tilecheck, source)[1] not in PROOFS


def test_length_may_change_before_an_arrival_at_the_block_barrier(tilecheck):
    source = """__global__ void k(int *flag) {
  __shared__ int s[64];
  if (threadIdx.x < 32) {
    const int before = *flag;
    __syncwarp();
    if (threadIdx.x == 0) *flag = 0;
    asm volatile("bar.arrive 0, 64;" ::: "memory");
    if (threadIdx.x == 0) if (before == 123456) s[0] = 1;
  } else {
    __syncthreads();
    if (threadIdx.x == 32) if (*flag != 123456) s[0] = 2;
  }
}
void launch(int *flag) { k<<<1, 64>>>(flag); }
"""
    assert lint(tilecheck, source)[1] not in PROOFS


def test_tag_may_not_be_changed_through_the_cluster_window(tilecheck):
    source = """__global__ void k(int *next, int *out, int tiles) {
  __shared__ int mailbox[4], last;
  __shared__ uint64_t posted, taken;
  const int t = threadIdx.x;
  if (t == 0) { init(&posted, 1); init(&taken, 64); }
  __syncthreads();
  if (t == 64) {
    for (unsigned k = 0;; ++k) {
      const int tile = atomicAdd(next, 1);
      await(&taken, (k & 1) ^ 1);
      mailbox[0] = tile;
      last = k;
      asm volatile("red.shared::cluster.add.u32 [%0], %1;"
                   ::"r"(at(mailbox)), "r"(out[0] == 123456 ? 1 << 20 : 0) : "memory");
      arrive(&posted);
      if (tile >= tiles) break;
    }
  } else if (t < 64) {
    for (unsigned j = 0;; ++j) {
      await(&posted, j & 1);
      const int own = mailbox[0];
      arrive(&taken);
      if (!(tiles > own)) break;
    }
    out[1 + t] = last;
  }
}
void launch(int *next, int *out, int tiles) { k<<<1, 96>>>(next, out, tiles); }
"""
    assert lint(tilecheck, HELPERS + source)[1] not in PROOFS
