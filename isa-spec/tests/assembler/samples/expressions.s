; Each line of data holds an expression, then its value.
        .amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
start:  v_mov_b32 v9, s4
        s_mov_b64 vcc, exec
end:
        .data
        .quad 1 + 2 & 3, 3
        .quad 1 | 2 + 3, 6
        .quad 1 << 2 * 3, 12
        .quad 10 - 3 - 2, 5
        .quad 6 ^ 3 & 1, 1
        .quad 5 ! 2, 0xfffffffffffffffd
        .quad 1 == 1, -1
        .quad 2 <> 3, -1
        .quad 1 < 2 == 0, 0
        .quad -1 >= 0, 0
        .quad 2 && 3, 1
        .quad 0 || 1 && 0, 0
        .quad !5, 0
        .quad ~-+3, 2
        .quad -8 >> 1, 0x7ffffffffffffffc
        .quad 7 / -2, -3
        .quad -7 % 4, -3
        .quad [1 + 2] * (3), 9
        .quad 010, 8
        .quad 0b101, 5
        .quad 0X1F, 31
        .quad 1ULL, 1
        .quad 'a', 97
        .quad ';', 59
        .quad '\n', 10
        .quad 1.5, 0x3ff8000000000000
        .quad 0x1.8p1, 0x4008000000000000
        .quad 25e-2, 0x3fd0000000000000
        .quad end - start, 8

        ahead = later + 1
        changing = 3
        captured = later + changing
        changing = changing + 1
        .equ later, 5
        .set "a name", changing
        .quad ahead, 6
        .quad captured, 8
        .quad "a name", 4

        .quad max(1, later, -7), 5
        .quad or(1, 4, 16), 21
        .quad alignto(later, 4), 8
        .quad extrasgprs(1, 0, 0), 2
        .quad extrasgprs(1, 0, 1), 4
        .quad extrasgprs(0, 1, 0), 6
        .quad totalnumvgprs(3, 5), 11
        .quad totalnumvgprs(0, 5), 5
        .quad occupancy(10, 4, 256, 8, 10, 90, 0), 8
        .quad occupancy(10, 4, 256, 7, 10, 81, 0), 9
        .quad occupancy(10, 4, 256, 6, 10, 81, 0), 5
        .quad occupancy(8, 8, 512, 8, 8, 10, 129), 3

        .quad .amdgcn.gfx_generation_number, 9
        .quad .amdgcn.gfx_generation_stepping, 10
        .quad .amdgcn.next_free_vgpr, 10
        .quad .amdgcn.next_free_sgpr, 5
