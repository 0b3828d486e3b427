; A loop that each lane leaves at its own time. The wave goes round until the last lane has left.
;
;     for (v1 = 0, v2 = lane; v2 != 0; v2--) v1 += v2

    v_mov_b32 v1, 0
    v_mov_b32 v2, v0                    ; v0 holds the lane's number
    s_mov_b64 s[0:1], exec
    s_mov_b32 s2, 0                     ; counts the wave's trips

loop:
    v_cmp_ne_u32 vcc, 0, v2
    s_and_b64 exec, exec, vcc           ; lanes that are done switch off
    s_cbranch_execz done
    v_add_u32 v1, v1, v2
    v_add_u32 v2, -1, v2
    s_add_u32 s2, s2, 1
    s_branch loop

done:
    s_mov_b64 exec, s[0:1]              ; bring them all back
    s_endpgm
