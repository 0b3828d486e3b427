; Each lane looks for a number whose hash is its own, and gives up at 32. See drop-loop-exit-execz.md.

define amdgpu_kernel void @search(ptr addrspace(1) %found) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop

; The loop is short, touches no memory, and has two ways out, which meet in its latch.
loop:
  %n = phi i32 [ 0, %entry ], [ %n.next, %test ]
  %gives.up = icmp ugt i32 %n, 31
  br i1 %gives.up, label %done, label %test

test:
  %n.next = add i32 %n, 1
  %scaled = mul i32 %n, 37
  %upper = lshr i32 %scaled, 3
  %mixed = xor i32 %scaled, %upper
  %hash = and i32 %mixed, 63
  %is.match = icmp eq i32 %hash, %lane
  br i1 %is.match, label %done, label %loop

done:
  %result = phi i32 [ -1, %loop ], [ %n, %test ]
  %slot = getelementptr i32, ptr addrspace(1) %found, i32 %lane
  store i32 %result, ptr addrspace(1) %slot
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
