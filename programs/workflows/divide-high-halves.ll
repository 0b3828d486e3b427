; RUN: sim check %s --compiler '%llc -O0' --mcpu gfx900
; RUN: sim check %s --compiler '%llc -O2' --mcpu gfx900

; There are no CHECK lines: any code passes that computes the right values. That of llc-22 does. llc-19 divides in
; 32 bits because each operand has 33 sign bits, which is wrong for an unsigned division.

define i64 @divide_high_halves(i64 %a, i64 %b, i64 %bias) {
  %a.high = ashr i64 %a, 32
  %b.high = ashr i64 %b, 32
  %divisor = or i64 %b.high, 1
  %quotient = udiv i64 %a.high, %divisor
  %result = add i64 %quotient, %bias
  ret i64 %result
}
