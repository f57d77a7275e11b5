declare void @sees(ptr)

define ptx_kernel void @reads_in_place(ptr byval([4 x i32]) align 4 %table, i64 %i, ptr %out) {
  %at = getelementptr i32, ptr %table, i64 %i
  %x = load i32, ptr %at
  store i32 %x, ptr %out
  ret void
}
; Rule: a kernel's by-value argument stays in parameter space only if all its uses are plain reads.
define ptx_kernel void @copies_when_written(ptr byval(i32) align 4 %x) {
  store i32 1, ptr %x
  ret void
}
define ptx_kernel void @copies_when_it_escapes(ptr byval(i32) align 4 %x, ptr %out) {
  store ptr %x, ptr %out
  ret void
}
define ptx_kernel void @keep_grid_constant(ptr byval(i32) align 4 "nvvm.grid_constant" %x) {
  call void @sees(ptr %x)
  ret void
}
define i32 @keep_device_function(ptr byval(i32) align 4 %x) {
  %loaded = load i32, ptr %x
  ret i32 %loaded
}
