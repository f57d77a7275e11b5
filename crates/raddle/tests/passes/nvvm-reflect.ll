@arch = private addrspace(1) constant [12 x i8] c"__CUDA_ARCH\00"
@other = private constant [8 x i8] c"UNKNOWN\00"
declare i32 @__nvvm_reflect(ptr)
declare i32 @query(ptr)
declare void @only_on_newer()

define i32 @drops_the_other_side() {
  %arch = call i32 @__nvvm_reflect(ptr addrspacecast (ptr addrspace(1) @arch to ptr))
  %newer = icmp sge i32 %arch, 1000
  br i1 %newer, label %new, label %done
new:
  call void @only_on_newer()
  br label %done
done:
  ret i32 %arch
}
define i32 @unknown_is_zero() {
  %answer = call i32 @__nvvm_reflect(ptr @other)
  ret i32 %answer
}
define i32 @keep_other_calls() {
  %answer = call i32 @query(ptr @other)
  ret i32 %answer
}
