"""Runs one workload on this process's first OpenCL CPU device. bench.py starts it, once for each peer.

Usage: peer.py KERNEL GRID_DIVISOR RUNS OUTPUT.npy. Prints the device and the best CPU time, as JSON.
"""

from __future__ import annotations

import json
import sys
import time

import numpy as np
import pyopencl as cl

import workloads


def main(name: str, divisor: int, runs: int, output: str) -> None:
    workload = workloads.load(name)
    device = next(d for p in cl.get_platforms() for d in p.get_devices() if d.type & cl.device_type.CPU)
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    program = cl.Program(context, workloads.source(name).read_text()).build(["-cl-std=CL1.2", "-w"])
    kernel = cl.Kernel(program, name)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    initial, *inputs = workload.args
    result = np.array(initial)
    buffer = cl.Buffer(context, flags, hostbuf=result)
    args = [cl.Buffer(context, flags, hostbuf=arg) if isinstance(arg, np.ndarray) else arg for arg in inputs]
    kernel.set_args(buffer, *args)
    grid = tuple(
        count * size for count, size in zip(workload.part(divisor), workload.group_size, strict=True)
    )

    seconds = []
    for _ in range(runs):
        cl.enqueue_copy(queue, buffer, result)
        start = time.process_time()
        cl.enqueue_nd_range_kernel(queue, kernel, grid, workload.group_size).wait()
        seconds.append(time.process_time() - start)
    cl.enqueue_copy(queue, result, buffer)
    np.save(output, result)
    print(json.dumps({"device": device.name, "platform": device.platform.name, "seconds": min(seconds)}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
