"""Stages for blocks of any size, whose threads meet at mbarriers, through tickets, or in a warp that is not full."""

from collections.abc import Callable

from .stages import Setting, Stage

# Most end in a partial warp.
BLOCKS = [40, 48, 64, 72, 100, 128]

MBARRIERS = r"""const auto at = [](const void *pointer) { return unsigned(__cvta_generic_to_shared(pointer)); };
const auto init = [&](void *bar, unsigned count) {
asm volatile("mbarrier.init.shared.b64 [%0], %1;" :: "r"(at(bar)), "r"(count) : "memory");
};
const auto arrive = [&](void *bar) { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(at(bar)) : "memory"); };
const auto await = [&](void *bar, unsigned parity) {
for (unsigned done = 0; !done;)
asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
             : "=r"(done) : "r"(at(bar)), "r"(parity) : "memory");
};
const auto fence = [] { asm volatile("fence.proxy.async;" ::: "memory"); };
"""
BULK_FILL = r"""asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" :: "r"(at(full + stage)) : "memory");
asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
             :: "r"(at(ring[stage])), "l"(in + trip * 32), "r"(at(full + stage)) : "memory");"""
PLAIN_FILL = "for (unsigned i = 0; i < 32; ++i) ring[stage][i] = in[trip * 32 + i];\narrive(full + stage);"


def ring(setting: Setting) -> Stage:
    depth, ready, is_bulk = setting.random.randint(1, 4), setting.barrier("ready"), setting.random.random() < 0.5
    drained, filled = f"await(empty + stage, (trip / {depth} & 1) ^ 1);", f"await(full + stage, trip / {depth} & 1);"
    read, release = f"v = v * 23 + ring[stage][(t + {setting.random.randrange(32)}) % 32];", "arrive(empty + stage);"
    code = f"""{MBARRIERS}__shared__ alignas(16) unsigned ring[{depth}][32];
__shared__ unsigned long long full[{depth}], empty[{depth}];
if (t < {depth}) {{ init(full + t, 1); init(empty + t, {setting.threads - 32}); fence(); }}
{ready}
for (unsigned trip = 0; trip < {depth} + {setting.trips()}; ++trip) {{
const unsigned stage = trip % {depth};
if (t == 0) {{
{drained}
{BULK_FILL if is_bulk else PLAIN_FILL}
}} else if (t >= 32) {{
{filled}
{read} fence(); {release}
}}
}}"""
    race = "async-hazard" if is_bulk else "missing-barrier"
    early = ("missing-barrier", f"{read} fence(); {release}", f"{release} {read} fence();")
    return Stage(code, [(race, filled, ""), ("missing-barrier", drained, ""), early])


def ticket(setting: Setting) -> Stage:
    """The last block to finish adds up what all have stored."""
    stored, told = setting.barrier("stored"), setting.barrier("told")
    take = setting.random.choice(["atomicAdd(&tickets, 1u)", "atomicInc(&tickets, gridDim.x)"])
    release, acquire = "__threadfence(); /*release*/", "__threadfence(); /*acquire*/"
    # Either all threads fence, or the one that takes the ticket does.
    before, inside = setting.random.choice([(release, ""), ("", release)])
    behind, after = setting.random.choice([(acquire, ""), ("", acquire)])
    code = f"""static unsigned parts[kInputs], tickets, totals[{setting.threads}];
__shared__ bool isLast;
parts[id] = v;
{before}
{stored}
if (t == 0) {{ {inside} isLast = {take} == gridDim.x - 1; {behind} }}
{told}
if (isLast) {{
{after}
for (unsigned block = 0; block < gridDim.x; ++block) totals[t] += parts[block * {setting.threads} + t];
if (totals[t] == 0) v = 0;
}}"""
    fences = [
        ("global-race", fence, weaker) for fence in [release, acquire] for weaker in ["", "__threadfence_block();"]
    ]
    narrow = ("global-race", take, take.replace("(", "_block(", 1))
    return Stage(code, [*fences, narrow, ("global-race", stored, "")])


def partial_warps(setting: Setting) -> Stage:
    """Each warp sums the lanes that it has, short of one that sits out."""
    count, filled = setting.threads - 1, setting.barrier("filled")
    lanes, guard = f"min({count} - t / 32 * 32, 32u)", "if (t % 32 + step < lanes) "
    code = f"""__shared__ unsigned sums[{(count + 31) // 32}];
if (t < {count}) {{
const unsigned lanes = {lanes}, mask = ~0u >> (32 - lanes);
unsigned sum = v;
for (unsigned step = 16; step > 0; step /= 2) {{
const unsigned other = __shfl_down_sync(mask, sum, step);
{guard}sum += other;
}}
if (t % 32 == 0) sums[t / 32] = sum;
}}
{filled}
v = v * 29 + sums[(t / 32 + 1) % {(count + 31) // 32}] + sums[{(count - 1) // 32}];"""
    short = ("warp-mask", "mask = ~0u >> (32 - lanes)", "mask = ~0u >> (33 - lanes)")
    return Stage(code, [setting.without(filled), ("warp-mask", guard, ""), short])


SIGNAL_STAGES: list[Callable[[Setting], Stage]] = [ring, ticket, partial_warps]
