        .amdgcn_target "amdgcn-amd-amdhsa--gfx900"
        .text
        .globl code
code:   s_getpc_b64 s[0:1]
        s_add_u32 s0, s0, table@rel32@lo+4
        s_addc_u32 s1, s1, table@rel32@hi+12
        s_getpc_b64 s[2:3]
        s_add_u32 s2, s2, elsewhere@gotpcrel32@lo+4
        s_addc_u32 s3, s3, elsewhere@gotpcrel32@hi+12
        s_mov_b32 s4, table@abs32@lo
        s_mov_b32 s5, table@abs32@hi
        s_add_u32 s6, s6, table+4
        s_branch 1f
        .long 0x12345678
1:      s_getpc_b64 s[6:7]
.Lafter:
        s_add_u32 s6, s6, (code-.Lafter)&4294967295
        s_addc_u32 s7, s7, (code-.Lafter)>>32
        s_cbranch_scc1 1b
        .p2align 5
aligned:
        s_endpgm
        .set alias, aligned

        .section .rodata,"a",@progbits
table:  .byte 1, -1
        .short 0x1234
        .ascii "a;b", "\x41\101\t"
        .asciz "//"
        .balign 4, 0xee
        .float 1.5, -2, 1e-3, inf, nan
        .double 0.1, -0x1.8p1
        .fill 2, 2, 0x0102
        .fill 1, 8, 7
        .uleb128 300
        .sleb128 -129, 63, 64
        .space 3, 9
        .p2align 3, , 1
        .p2alignw 3, 0x0504
        .org table + 96, 1
        .pushsection .data.pointers,"aw"
pointers:
        .quad table + 2, elsewhere, . - pointers
        .quad table@rel64
        .popsection
        .byte 0x7f

        .section .debug_info,"",@progbits
        .quad code
        .uleb128 aligned - code
        .previous
        .byte 0x7e

        .local zeros
        .comm zeros, 100, 4
        .weak elsewhere
