; One edge of the cycle goes through the new header; the one from %b to %a stays.
; RUN: fix-irreducible -O0
; CHECK: br i1 %d, label %irreducible, label %done
; CHECK: br i1 %e, label %a, label %done
; CHECK: irreducible:
; CHECK: phi i1
define void @two_entries(i1 %c, i1 %d, i1 %e) {
  br i1 %c, label %a, label %b
a:
  br i1 %d, label %b, label %done
b:
  br i1 %e, label %a, label %done
done:
  ret void
}
