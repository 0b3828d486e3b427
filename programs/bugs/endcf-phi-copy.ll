; Each lane adds up the numbers from 0 to its own. See endcf-phi-copy.md.

; `optnone` compiles it as -O0 does, which leaves the phi that the loop's mask gets at the exit.
define amdgpu_kernel void @triangle(ptr addrspace(1) %sums) noinline optnone {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop

loop:
  %n = phi i32 [ 0, %entry ], [ %n.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %sum.next = add i32 %sum, %n
  %n.next = add i32 %n, 1
  %more = icmp ult i32 %n, %lane
  br i1 %more, label %loop, label %done

done:
  %slot = getelementptr i32, ptr addrspace(1) %sums, i32 %lane
  store i32 %sum.next, ptr addrspace(1) %slot
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
