# The words after each semicolon are what the line adds.
        .macro sum a, b=10, c
        .long \a + \b \c
        .endm

        .macro all first:req, rest:vararg
        .long \rest, \first
        .endm

        .macro count_down n
        .ifle \n
        .exitm
        .endif
        .long \n
        count_down (\n - 1)
        .endm

        .macro make name, value
        .macro get_\name
label_\name\()_here: .long \value
        .endm
        .endm

        .macro spin register
.Lspin\@: s_sub_u32 \register, \register, 1
        s_cbranch_scc0 .Lspin\@
        .endm

        .macro pick a, b
        .ifb \b
        .long 1
        .else
        .ifc \a, \b
        .long 2
        .else
        .long 3
        .endif
        .endif
        .endm

        spin s0
        spin s[1]
        index = 0
        .rept 2
        v_mov_b32 v[index + 1], index
        index = index + 1
        .endr
        s_endpgm

        .data
        sum 1                           ; 11
        sum 1, 2                        ; 3
        sum 1 2 * 3                     ; 7
        sum b=5, a=1                    ; 6
        sum 1, , "+ 4"                  ; 15
        all 1, 2, 3                     ; 2 3 1
        count_down 3                    ; 3 2 1
        make seven, 7
        get_seven                       ; 7
        pick x                          ; 1
        pick x, x                       ; 2
        pick x, y                       ; 3
        .purgem sum
        .macro sum
        .long \+
        .endm
        sum                             ; 0
        sum                             ; 1
        .irp outer, 10, 20
        .irpc inner, 12
        .long \outer + \inner           ; 11 12 21 22
        .endr
        .endr
        .rept 3
        .long \+                        ; 0 1 2
        .endr
        .rept 0
        this is never read
        .endr
        .if index == 1
        .error "not this branch"
        .if nothing here is evaluated
        .endif
        .elseif index == 2
        .long 42 /* a comment */ + 1    ; 43
        .else
        .err
        .endif
        .ifdef label_seven_here
        .ifndef missing
        .ifnes "a", "b"
        .long 44 // another comment     ; 44
        .endif
        .endif
        .endif
        /* a comment of
           two lines */
        .end
        nor is this
