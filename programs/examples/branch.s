; An if/else on a GPU: the wave runs both sides, and EXEC says which lanes take part.
;
;     v1 = lane < 20 ? 2 * lane : 100
;
; A file with no directives starts with each lane's number in v0.

    v_cmp_gt_u32 vcc, 20, v0            ; one bit for each lane: 20 > v0
    s_and_saveexec_b64 s[0:1], vcc      ; remember EXEC, and keep only the "then" lanes
    s_cbranch_execz otherwise           ; skip a side that no lane takes
    v_lshlrev_b32 v1, 1, v0

otherwise:
    s_andn2_b64 exec, s[0:1], exec      ; the lanes that were live and did not take "then"
    s_cbranch_execz join
    v_mov_b32 v1, 100

join:
    s_mov_b64 exec, s[0:1]              ; all lanes again
    s_endpgm
