@tile = internal addrspace(3) global [32 x i32] undef

define internal ptr @element(ptr %base, i64 %i) {
  %p = getelementptr i32, ptr %base, i64 %i
  ret ptr %p
}

define internal void @copies(ptr %to, ptr %from, i1 %again) {
entry:
  %p = call ptr @element(ptr %from, i64 1)
  %x = load i32, ptr %p
  store i32 %x, ptr %to
  br i1 %again, label %recurse, label %done
recurse:
  call void @copies(ptr %to, ptr %p, i1 false)
  br label %done
done:
  ret void
}

define ptx_kernel void @kernel(ptr %out, i1 %c) {
  call void @copies(ptr %out, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i1 %c)
  ret void
}

; Rule: a generic pointer may be in any space, so callers that disagree leave it generic.
define internal void @keep_mixed(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define void @keep_exported(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define internal void @keep_own_copy(ptr byval(i32) align 4 %p) {
  store volatile i32 1, ptr %p
  ret void
}

define ptx_kernel void @keep_caller(ptr %out) {
  call void @keep_mixed(ptr %out)
  call void @keep_mixed(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  call void @keep_exported(ptr %out)
  call void @keep_own_copy(ptr byval(i32) align 4 %out)
  ret void
}
