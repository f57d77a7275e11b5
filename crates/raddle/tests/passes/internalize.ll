@table = global i32 1
@set_by_host = externally_initialized global i32 0
@llvm.used = appending global [1 x ptr] [ptr @keep_used], section "llvm.metadata"

define void @helper() { ret void }
define ptx_kernel void @keep_kernel() { ret void }
define void @keep_used() { ret void }
declare void @elsewhere()
