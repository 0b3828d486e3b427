.macro set first, values:vararg
  .set index, \first
  .irp value, \values
    v_mov_b32 v[index], \value
    .set index, index + 1
  .endr
.endm

.macro image type=9, data=14, number=7, selects=0xfac, first_level=0, last_level=2, last_slice=0
  s_mov_b32 s8, 0x100
  s_mov_b32 s9, (\number << 26) | (\data << 20)
  s_mov_b32 s10, (3 << 14) | 3
  s_mov_b32 s11, (\type << 28) | (\last_level << 16) | (\first_level << 12) | \selects
  s_mov_b32 s12, \last_slice
  s_mov_b32 s13, \last_slice << 13
  s_mov_b64 s[14:15], 0
.endm

.macro sampler wrap=0, filter=0, mip=0, compare=0, border=0, bias=0, most=0xf00
  s_mov_b32 s16, (\compare << 12) | (\wrap << 6) | (\wrap << 3) | \wrap
  s_mov_b32 s17, \most << 12
  s_mov_b32 s18, (\mip << 26) | (\filter << 22) | (\filter << 20) | \bias
  s_mov_b32 s19, \border << 30
.endm

.macro buffer data=4, number=4, selects=0xfac, bytes=256
  s_mov_b32 s2, \bytes
  s_mov_b32 s3, (\data << 15) | (\number << 12) | \selects
.endm

.irp pair, 24, 26, 28, 30
  s_mov_b64 s[\pair:\pair + 1], 7
.endr
