"""`lint` on IR in the idiom of CUDA.jl, written here by hand since Julia is not among the tests' tools."""

import json

import pytest

SOURCE = """function pair(out, n)
    a = CuDynamicSharedArray(Float32, n)
    b = CuDynamicSharedArray(Float32, n, OFFSET)
    i = threadIdx().x
    a[i] = 1
    b[i] = i
    out[i] = a[i] +
        b[i]
end
"""
# As in real output, a constant address is folded into each access, and only the inlined-at chain has the user's line.
IR = """target triple = "nvptx64-nvidia-cuda"
@shmem = external addrspace(3) global [0 x i8], align 32
define ptx_kernel void @pair({ptr addrspace(1), i64} %out, i64 %n) !dbg !10 {
  %copy = alloca {ptr addrspace(1), i64}
  %derived = addrspacecast ptr %copy to ptr addrspace(11)
  store {ptr addrspace(1), i64} %out, ptr addrspace(11) %derived
  %given = call i32 asm sideeffect "mov.u32 $0, %dynamic_smem_size;", "=r"()
  %small = icmp ult i32 %given, NEEDED
  br i1 %small, label %too_small, label %start, !dbg !23
too_small:
  call void @gpu_report_exception(ptr null)
  unreachable, !dbg !23
start:
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %t to i64
  %value = uitofp i32 %t to float
  %fits = icmp slt i64 %i, %n
  br i1 FITS, label %body, label %beyond, !dbg !25
beyond:
  call void @julia_throw_boundserror_1(), !dbg !25
  unreachable
body:
  %a = getelementptr float, ptr addrspace(3) @shmem, i64 %i, !dbg !25
  store float 1.0, ptr addrspace(3) %a, !dbg !25
  %b = getelementptr float, ptr addrspace(3) SECOND, i64 %i, !dbg !26
  store float %value, ptr addrspace(3) %b, !dbg !26
  %a2 = getelementptr float, ptr addrspace(3) @shmem, i64 %i, !dbg !27
  %x = load float, ptr addrspace(3) %a2, !dbg !27
  %b2 = getelementptr float, ptr addrspace(3) SECOND, i64 %i, !dbg !27
  %y = load float, ptr addrspace(3) %b2, !dbg !27
  %sum = fadd float %x, %y
  %base = load ptr addrspace(1), ptr addrspace(11) %derived
  %place = getelementptr float, ptr addrspace(1) %base, i64 %i
  store float %sum, ptr addrspace(1) %place, !dbg !27
  ret void
}
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @gpu_report_exception(ptr)
declare void @julia_throw_boundserror_1()
!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_Julia, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "kernel.jl", directory: ".")
!3 = !DIFile(filename: "array.jl", directory: ".")
!4 = !DISubroutineType(types: !{})
!10 = distinct !DISubprogram(name: "pair", file: !2, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!11 = distinct !DISubprogram(name: "index", file: !3, type: !4, spFlags: DISPFlagDefinition, unit: !1)
""" + "".join(
    f"!2{line} = !DILocation(line: 99, scope: !11, inlinedAt: !DILocation(line: {line}, scope: !10))\n"
    for line in (3, 5, 6, 7)
)


def lint(tilecheck, offset=128, checked=True, length=32, shared=256, threads=32, source=SOURCE):
    tilecheck.write("kernel.jl", source.replace("OFFSET", str(offset)))
    second = f"getelementptr (i8, ptr addrspace(3) @shmem, i64 {offset})"
    text = IR.replace("SECOND", second).replace("NEEDED", str(offset + 4 * length))
    tilecheck.write("kernels/pair_1.unopt.ll", text.replace("FITS", "%fits" if checked else "true"))
    argument = {"name": "n", "parameter": 1, "bytes": 8, "kind": "integer", "bits": length}
    launch = {"grid": [1], "block": [threads], "shared": shared, "arguments": [argument]}
    description = {"tilecheckLaunch": 1, "modules": ["pair_1.unopt.ll"], "launches": [launch]}
    tilecheck.write("kernels/pair_1.launch.json", json.dumps(description))
    return tilecheck.check("lint", "kernels")


def outcome(result):
    (kernel,) = result.report["kernels"]
    return [(alarm["rule"], alarm["line"]) for alarm in result.alarms], kernel["verdict"]


def notes(result):
    return " ".join(result.report["notices"])


@pytest.mark.parametrize("checked", [True, False])
def test_a_second_array_needs_an_offset(tilecheck, checked):
    result = lint(tilecheck, offset=0, checked=checked)
    assert outcome(result) == ([("view-overlap", 3)], "faulty")
    assert result.alarms[0]["message"].startswith("'b'")
    assert outcome(lint(tilecheck, checked=checked)) == ([], "proved")


def test_inbounds_is_advised_only_where_it_is_proved(tilecheck):
    assert "@inbounds is safe on its shared accesses (line 5)" in notes(lint(tilecheck))
    short = lint(tilecheck, length=31)
    assert outcome(short) == ([("out-of-tile", 5)], "faulty")
    assert "@inbounds" not in notes(short)


def test_too_few_bytes_are_never_proved(tilecheck):
    assert outcome(lint(tilecheck, shared=200)) == ([("out-of-tile", 6)], "faulty")
    assert outcome(lint(tilecheck, shared=200, threads=8)) == ([], "unchecked")


def test_an_unclear_access_is_named_and_not_accused(tilecheck):
    result = lint(tilecheck, source=SOURCE.replace("a[i] = 1", "set!(a, i)"))
    assert result.alarms == []
    assert "kernel.jl:5: it is not clear" in notes(result)
