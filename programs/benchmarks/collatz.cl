// Divergent 64-bit integer: how many Collatz steps take each number to 1.

kernel void collatz(global uint *lengths, ulong first) {
    uint id = get_global_id(0), length = 0;
    for (ulong n = first + id; n != 1; length++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    lengths[id] = length;
}
