; Odd lanes leave a mark, and then every lane counts the binary digits of its number. See endcf-in-loop-header.md.

define amdgpu_kernel void @digits(ptr addrspace(1) noalias %counts, ptr addrspace(1) noalias %marks) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is.odd = trunc i32 %lane to i1
  br i1 %is.odd, label %mark, label %loop

mark:
  %mark.slot = getelementptr i32, ptr addrspace(1) %marks, i32 %lane
  store i32 1, ptr addrspace(1) %mark.slot
  br label %loop

; The two sides of the `if` meet in the header of the loop.
loop:
  %rest = phi i32 [ %lane, %entry ], [ %lane, %mark ], [ %rest.next, %loop ]
  %count = phi i32 [ 0, %entry ], [ 0, %mark ], [ %count.next, %loop ]
  %rest.next = lshr i32 %rest, 1
  %count.next = add i32 %count, 1
  %more = icmp ne i32 %rest.next, 0
  br i1 %more, label %loop, label %done

done:
  %slot = getelementptr i32, ptr addrspace(1) %counts, i32 %lane
  store i32 %count.next, ptr addrspace(1) %slot
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
