"""The jobs of scaling.py: inputs of any size, and the commands that take them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
Files = Callable[[int], dict[str, str]]


@dataclass
class Job:
    command: str
    # What is counted.
    unit: str
    size: int
    files: Files
    # With {n} for the size. Only the last of those joined by && is timed.
    commands: str
    status: int = 0
    # Its cost is known to grow as the square of its size.
    is_quadratic: bool = False

    def title(self, size: int) -> str:
        return f"`{self.command}` | {size:,} {self.unit}"


def lines(count: int, line: Callable[[int], str]) -> str:
    return "".join(line(index) + "\n" for index in range(count))


def assembly(text: Callable[[int], str]) -> Files:
    return lambda size: {"k.s": text(size)}


def ir(text: Callable[[int], str]) -> Files:
    return lambda size: {"k.ll": text(size)}


def changed(files: Files) -> Files:
    """With a second version, new.s, that has other code and the same results."""
    return lambda size: (old := files(size)) | {"new.s": old["k.s"].replace("s_endpgm", "s_nop 0\ns_endpgm")}


def example(name: str) -> Files:
    return lambda _: {f"k{Path(name).suffix}": (ROOT / "programs" / name).read_text()}


def copies(name: str) -> Files:
    text = (ROOT / "programs" / name).read_text()
    return lambda count: {f"all/{index}{Path(name).suffix}": text for index in range(count)}


def arithmetic(count: int) -> str:
    forms = ["v_add_u32 v{0}, {2}, v{1}", "v_xor_b32 v{0}, v0, v{1}", "v_fma_f32 v{0}, v{1}, 0.5, v0"]
    return lines(count, lambda i: "    " + forms[i % 3].format(1 + i % 50, i % 50, i))


def straight(count: int) -> str:
    return arithmetic(count) + "s_endpgm\n"


def branches(count: int) -> str:
    block = "v_cmp_gt_u32 vcc, {1}, v0\ns_and_saveexec_b64 s[0:1], vcc\ns_cbranch_execz .L{0}\n"
    block += "v_add_u32 v1, 1, v1\n.L{0}: s_or_b64 exec, exec, s[0:1]"
    blocks = lines(count // 5, lambda i: block.format(i, i % 64))
    return f"v_mov_b32 v1, 0\n{blocks}exp mrt0 v1, v1, v1, v1 done vm\ns_endpgm\n"


def nested_loops(depth: int) -> str:
    """Each is entered once and left at once."""
    heads = lines(depth, lambda i: f".L{i}: s_add_u32 s0, s0, 1")
    tails = lines(depth, lambda i: f"s_cmp_eq_u32 s0, 0\ns_cbranch_scc1 .L{depth - 1 - i}")
    return f"s_mov_b32 s0, 0\n{heads}{tails}s_endpgm\n"


def counted_loop(steps: int) -> str:
    body = "v_add_u32 v0, s0, v0\ns_sub_u32 s0, s0, 1\ns_cmp_lg_u32 s0, 0\ns_cbranch_scc1 again"
    return f"s_mov_b32 s0, {steps // 4 - 1}\nagain:\n{body}\ns_endpgm\n"


def long_hang(count: int) -> str:
    return f"s_mov_b64 exec, 0\nagain:\n{arithmetic(count)}s_cbranch_execz again\ns_endpgm\n"


def missing_waits(count: int) -> str:
    return lines(count, lambda _: "ds_read_b32 v1, v0\nv_mov_b32 v2, v1") + "s_endpgm\n"


def symbol_chain(count: int) -> str:
    """Each symbol is defined by the next."""
    chain = lines(count, lambda i: f".set link{i}, link{i + 1} + 1")
    return f"s_mov_b32 s0, link0\ns_endpgm\n{chain}.set link{count}, 0\n"


def kernels(count: int, body: str) -> str:
    """As a library has them, each with a descriptor and metadata."""
    code = """.text
.globl k{0}
.p2align 8
.type k{0},@function
k{0}:
{1}.size k{0}, . - k{0}
.rodata
.p2align 6
.amdhsa_kernel k{0}
.amdhsa_next_free_vgpr 52
.amdhsa_next_free_sgpr 32
.end_amdhsa_kernel"""
    entry = "  - {{.name: k{0}, .symbol: k{0}.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 8}}"
    return (
        '.amdgcn_target "amdgcn-amd-amdhsa--gfx900"\n'
        + lines(count, lambda i: code.format(i, body))
        + ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n"
        + lines(count, entry.format)
        + "...\n.end_amdgpu_metadata\n"
    )


def ir_kernel(name: str, body: str, result: str) -> str:
    return f"""define amdgpu_kernel void @{name}(ptr addrspace(1) %out) {{
entry:
  %v0 = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %v0
{body}  store i32 {result}, ptr addrspace(1) %p
  ret void
}}
"""


def ir_straight(count: int, name: str = "k") -> str:
    def line(i: int) -> str:
        return f"  %v{i + 1} = {['add', 'xor', 'mul'][i % 3]} i32 %v{i}, %v{max(0, i - 1 - i % 7)}"

    return ir_kernel(name, lines(count, line), f"%v{count}")


def ir_kernels(count: int) -> str:
    return lines(count, lambda i: ir_straight(10, f"k{i}"))


def ir_branches(count: int) -> str:
    step = """b{0}:
  %c{0} = icmp ult i32 %v{0}, {0}
  br i1 %c{0}, label %then{0}, label %join{0}
then{0}:
  %x{0} = mul i32 %v{0}, 3
  br label %join{0}
join{0}:
  %v{1} = phi i32 [ %x{0}, %then{0} ], [ %v{0}, %b{0} ]
  br label %b{1}"""
    body = "  br label %b0\n" + lines(count, lambda i: step.format(i, i + 1)) + f"b{count}:\n"
    return ir_kernel("k", body, f"%v{count}")


def ir_nested(depth: int) -> str:
    head = "in{0}:\n  %c{0} = icmp ne i32 %v0, {0}\n  br i1 %c{0}, label %in{1}, label %out{0}"
    tail = "out{1}:\n  store i32 {0}, ptr addrspace(1) %p\n  br label %out{0}"
    heads = lines(depth, lambda i: head.format(i, i + 1))
    tails = lines(depth, lambda i: tail.format(depth - 1 - i, depth - i))
    return ir_kernel("k", f"  br label %in0\n{heads}in{depth}:\n  br label %out{depth}\n{tails}out0:\n", "0")


def padded_bug(count: int) -> str:
    """A historical bug, in a module with other functions."""
    return (ROOT / "programs/bugs/endcf-in-loop-header.ll").read_text() + ir_kernels(count)


def listed_values(count: int) -> dict[str, str]:
    values = ",".join(map(str, range(count)))
    launch = f'(version: 1, args: ["buf:u32={values}"], expect: [(arg: 0, equals: "u32={values}")])'
    return {"k.s": "s_endpgm\n", "k.ron": launch}


def nothing(_: int) -> dict[str, str]:
    return {}


CALLEE = ".type callee,@function\ncallee: s_waitcnt 0\ns_setpc_b64 s[30:31]\n"
CALL = """s_getpc_b64 s[6:7]
s_add_u32 s6, s6, callee@rel32@lo+4
s_addc_u32 s7, s7, callee@rel32@hi+12
s_swappc_b64 s[30:31], s[6:7]
"""
LIBRARY = assembly(lambda size: kernels(size // 30_000, straight(1000)))
SMALL_KERNELS = assembly(lambda count: kernels(count, straight(4)))
CALLERS = assembly(lambda count: CALLEE + kernels(count, CALL + straight(100)))
BRANCHES = assembly(branches)
SAXPY = example("examples/saxpy.s")
GRID = "--groups {groups} --arg buf:f32x{n}=1 --arg buf:f32x{n}=rand --arg f32:2 --arg u32:{n} --threads 1"
BUG = "--inject endcf-in-loop-header --threads 1"

JOBS = [
    Job("run", "bytes of assembly", 50_000_000, LIBRARY, "run k.s --kernel k0"),
    Job("run --all", "bytes of assembly", 50_000_000, LIBRARY, "run k.s --all"),
    Job("asm", "bytes of assembly", 50_000_000, LIBRARY, "asm k.s -o k.o"),
    Job("disasm", "bytes, once assembled", 50_000_000, LIBRARY, "asm k.s -o k.o && disasm k.o"),
    Job("run", "bytes, once assembled", 50_000_000, LIBRARY, "asm k.s -o k.o && run k.o --kernel k0"),
    Job("run --all", "kernels", 30_000, SMALL_KERNELS, "run k.s --all"),
    Job("run --all", "kernels in an object", 30_000, SMALL_KERNELS, "asm k.s -o k.o && run k.o --all"),
    Job("run --all", "kernels that call a function", 10_000, CALLERS, "run k.s --all"),
    Job("diff", "kernels", 10_000, changed(SMALL_KERNELS), "diff k.s new.s --threads 1"),
    Job("run", "files", 10_000, copies("examples/saxpy.s"), "run all"),
    Job("run", "instructions in a line", 100_000, assembly(straight), "run k.s"),
    Job("run", "instructions with branches", 100_000, BRANCHES, "run k.s"),
    Job("run --timing", "instructions with branches", 100_000, BRANCHES, "run k.s --timing"),
    Job("diff", "instructions with branches", 100_000, changed(BRANCHES), "diff k.s new.s"),
    Job("run", "nested loops", 10_000, assembly(nested_loops), "run k.s"),
    Job("run", "instructions in a loop that hangs", 15_000, assembly(long_hang), "run k.s", 1),
    Job("run", "missing waits", 100_000, assembly(missing_waits), "run k.s", 1),
    Job("run", "symbols, each defined by the next", 100_000, assembly(symbol_chain), "run k.s"),
    Job("run", "steps of one wave", 100_000_000, assembly(counted_loop), "run k.s"),
    Job("run", "work-items, with two buffers of floats", 256_000_000, SAXPY, f"run k.s {GRID}"),
    Job("run --timing", "work-items", 6_400_000, SAXPY, f"run k.s {GRID} --timing"),
    Job("run --global-races", "work-items", 6_400_000, SAXPY, f"run k.s {GRID} --global-races"),
    Job("diff", "work-items", 6_400_000, changed(SAXPY), f"diff k.s new.s {GRID}"),
    Job("run", "bytes in a buffer that is hardly used", 4_000_000_000, SAXPY, "run k.s --arg buf:u8x{n}"),
    Job("run --launch", "listed values", 5_000_000, listed_values, "run k.s --launch k.ron"),
    Job("trace --unfold", "steps", 1_000_000, assembly(counted_loop), "trace k.s --unfold --steps {n}"),
    Job("trace --html", "steps", 1_000_000, assembly(counted_loop), "trace k.s --html k.html --steps {n}"),
    Job("trace", "instructions with branches", 100_000, BRANCHES, "trace k.s"),
    Job("trace --html", "instructions with branches", 100_000, BRANCHES, "trace k.s --html k.html"),
    Job("trace", "nested loops", 10_000, assembly(nested_loops), "trace k.s"),
    Job("trace --html", "nested loops", 10_000, assembly(nested_loops), "trace k.s --html k.html"),
    Job("trace", "work-items", 6_400_000, SAXPY, f"trace k.s {GRID}"),
    Job("compile", "instructions in a line", 100_000, ir(ir_straight), "compile k.ll"),
    Job("compile", "branches", 10_000, ir(ir_branches), "compile k.ll"),
    Job("compile", "nested branches", 2_000, ir(ir_nested), "compile k.ll", is_quadratic=True),
    Job("compile", "kernels", 10_000, ir(ir_kernels), "compile k.ll"),
    Job("check", "instructions in a line", 100_000, ir(ir_straight), "check k.ll --threads 1"),
    Job("check", "branches", 10_000, ir(ir_branches), "check k.ll --threads 1"),
    Job("check", "kernels", 5_000, ir(ir_kernels), "check k.ll --threads 1"),
    Job("check", "files", 2_000, copies("bugs/endcf-in-loop-header.ll"), "check all --threads 1"),
    Job("reduce", "other functions beside the bug", 2_000, ir(padded_bug), f"reduce k.ll {BUG}", 1),
    Job("bisect", "other functions beside the bug", 2_000, ir(padded_bug), f"bisect k.ll {BUG}", 1),
    Job("fuzz", "programs", 1_000, nothing, "fuzz --count {n} --threads 1"),
]
