declare void @use(i32) memory(none)
declare i32 @llvm.nvvm.activemask()

; The load takes its address along, and the sum keeps only the flag that both had.
define i32 @both_arms(ptr %p, i64 %i, i32 %x, i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  %a = getelementptr i32, ptr %p, i64 %i
  %b = load i32, ptr %a, align 8
  %d = add nuw nsw i32 %b, %x
  ret i32 %d
no:
  %e = getelementptr i32, ptr %p, i64 %i
  %f = load i32, ptr %e, align 4
  %g = add nsw i32 %x, %f
  %h = mul i32 %g, 3
  ret i32 %h
}

define i32 @arm_and_join(i32 %x, i32 %y, i1 %c) {
  br i1 %c, label %yes, label %join
yes:
  %a = mul i32 %x, %y
  call void @use(i32 %a)
  br label %join
join:
  %b = mul i32 %x, %y
  ret i32 %b
}

; One load follows a write, and one division a call that may never return.
define i32 @keep_what_is_held_back(ptr %p, ptr %q, i32 %x, i32 %y, i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  store i32 0, ptr %q
  %a = load i32, ptr %p
  call void @use(i32 %a)
  %b = sdiv i32 %x, %y
  ret i32 %b
no:
  %d = load i32, ptr %p
  %e = sdiv i32 %x, %y
  ret i32 %e
}

define i32 @keep_a_load_in_a_join(ptr %p, i1 %c) {
  br i1 %c, label %yes, label %join
yes:
  %a = load i32, ptr %p
  store i32 0, ptr %p
  br label %join
join:
  %b = load i32, ptr %p
  ret i32 %b
}

; Rule: a convergent operation never loses a control dependence.
define i32 @keep_convergent(i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  %a = call i32 @llvm.nvvm.activemask()
  ret i32 %a
no:
  %b = call i32 @llvm.nvvm.activemask()
  ret i32 %b
}
