"""Writes LLVM IR in which matrix, dot, vector and store instructions use parts of each other's results."""

from __future__ import annotations

import random

KERNELS = 40
HALVES = "<4 x half>"
WORDS = {"float": 1, "double": 2, HALVES: 2, "<8 x half>": 4}
# Each intrinsic's name, the type of its factors, and how many registers its result has.
Shape = tuple[str, str, int]
GFX908: list[Shape] = [
    ("f32.4x4x1f32", "float", 4),
    ("f32.16x16x4f32", "float", 4),
    ("f32.16x16x1f32", "float", 16),
    ("f32.32x32x2f32", "float", 16),
    ("f32.4x4x4f16", HALVES, 4),
    ("f32.16x16x16f16", HALVES, 4),
    ("f32.16x16x4f16", HALVES, 16),
    ("f32.32x32x8f16", HALVES, 16),
    ("f32.32x32x4f16", HALVES, 32),
]
GFX90A = [*GFX908, ("f64.4x4x4f64", "double", 2), ("f64.16x16x4f64", "double", 8)]
GFX950 = [*GFX90A, ("f32.16x16x32.f16", "<8 x half>", 4), ("f32.32x32x16.f16", "<8 x half>", 16)]
SHAPES = {"gfx908": GFX908, "gfx90a": GFX90A, "gfx942": GFX90A, "gfx950": GFX950}


def floats(count: int) -> str:
    return f"<{count} x float>"


class Kernel:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines = [
            "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
            f"%p = getelementptr {floats(32)}, ptr addrspace(1) %base, i32 %lane",
        ]
        # Every value so far, as a vector of this many floats.
        self.values = [(self.emit(f"load {floats(32)}, ptr addrspace(1) %p"), 32)]

    def emit(self, instruction: str) -> str:
        name = f"%x{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def operand(self, words: int, kind: str) -> str:
        """A part of an earlier value, most often the latest, with its type."""
        candidates = [(value, size) for value, size in self.values if size >= words]
        value, size = candidates[-1] if self.random.random() < 0.6 else self.random.choice(candidates)
        first = self.random.randrange(0, size - words + 1, 2)
        mask = f"<{words} x i32> <{', '.join(f'i32 {first + i}' for i in range(words))}>"
        part = self.emit(f"shufflevector {floats(size)} {value}, {floats(size)} poison, {mask}")
        return f"{kind} {self.emit(f'bitcast {floats(words)} {part} to {kind}')}"

    def define(self, kind: str, words: int, instruction: str) -> None:
        self.values.append((self.emit(f"bitcast {kind} {self.emit(instruction)} to {floats(words)}"), words))

    def store(self, operand: str) -> None:
        self.lines.append(f"store volatile {operand}, ptr addrspace(1) %p")

    def step(self, shapes: list[Shape]) -> None:
        choice = self.random.random()
        if choice < 0.65:
            name, factor, words = self.random.choice(shapes)
            kind = f"<{words // 2} x double>" if factor == "double" else floats(words)
            kind = "double" if kind == "<1 x double>" else kind
            operands = [*(self.operand(WORDS[factor], factor) for _ in range(2)), self.operand(words, kind)]
            arguments = ", ".join([*operands, *["i32 0"] * 3])
            self.define(kind, words, f"call {kind} @llvm.amdgcn.mfma.{name}({arguments})")
        elif choice < 0.78:
            self.define(floats(4), 4, f"fmul {self.operand(4, floats(4))}, splat (float 3.0)")
        elif choice < 0.88:
            pair, addend = self.operand(1, "<2 x half>"), self.operand(1, "float")
            self.define("float", 1, f"call float @llvm.amdgcn.fdot2({pair}, {pair}, {addend}, i1 0)")
        else:
            self.store(self.operand(2, floats(2)))


def module(chip: str) -> str | None:
    """None if the chip has no matrix instructions."""
    if chip not in SHAPES:
        return None
    text = ""
    for seed in range(KERNELS):
        kernel = Kernel(seed)
        for _ in range(kernel.random.randint(2, 7)):
            kernel.step(SHAPES[chip])
        for value, size in kernel.values[-2:]:
            kernel.store(f"{floats(size)} {value}")
        body = "\n  ".join(kernel.lines)
        text += f"define amdgpu_kernel void @chain{seed}(ptr addrspace(1) %base) #0 {{\n  {body}\n  ret void\n}}\n"
    return text + 'attributes #0 = { "amdgpu-flat-work-group-size"="1,256" }\n'
