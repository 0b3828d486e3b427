; A loop that never ends, of a kind that compilers have really produced.
;
; Its exit is a vector comparison, which gives 0 for every lane that is off. The branch that should skip
; the loop when no lane enters it is missing, so with EXEC = 0 the exit is never taken. s2 keeps counting,
; and no state ever repeats exactly, but sim proves the hang all the same.

    v_cmp_lt_u32 vcc, 100, v0           ; if (lane > 100): no lane is
    s_and_saveexec_b64 s[0:1], vcc      ; an `s_cbranch_execz done` belongs after this
    s_mov_b32 s2, 0

loop:
    s_add_u32 s2, s2, 1
    v_add_u32 v0, -1, v0
    v_cmp_eq_u32 vcc, 0, v0
    s_cbranch_vccz loop                 ; until some lane reaches 0

done:
    s_mov_b64 exec, s[0:1]
    s_endpgm
