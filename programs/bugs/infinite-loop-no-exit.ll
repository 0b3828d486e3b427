; A kernel that sets up its lanes in one of two ways, and then idles for ever. See infinite-loop-no-exit.md.

define amdgpu_kernel void @idle(ptr addrspace(1) %status) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %status, i32 %lane
  %is.low = icmp ult i32 %lane, 16
  br i1 %is.low, label %low, label %ready

low:
  store volatile i32 1, ptr addrspace(1) %slot
  %is.first = icmp eq i32 %lane, 0
  br i1 %is.first, label %forever, label %ready

ready:
  store volatile i32 2, ptr addrspace(1) %slot
  br label %forever

forever:
  br label %forever
}

declare i32 @llvm.amdgcn.workitem.id.x()
