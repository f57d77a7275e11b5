declare i32 @llvm.nvvm.activemask()
declare i32 @together(i32) convergent memory(none) willreturn nounwind

define i32 @into_a_branch(ptr %p, i32 %x, i1 %c) {
  %a = load i32, ptr %p
  %b = sdiv i32 %a, %x
  %next = getelementptr i32, ptr %p, i64 1
  store i32 0, ptr %next
  br i1 %c, label %yes, label %no
yes:
  ret i32 %b
no:
  ret i32 0
}

define i32 @keep_out_of_a_loop(i32 %x, ptr %p, i1 %c) {
entry:
  %a = mul i32 %x, %x
  br label %loop
loop:
  br i1 %c, label %body, label %done
body:
  store volatile i32 %a, ptr %p
  br label %loop
done:
  ret i32 0
}

define i32 @keep_above_a_write(ptr %p, ptr %q, i1 %c) {
  %a = load i32, ptr %p
  store i32 0, ptr %q
  br i1 %c, label %yes, label %no
yes:
  ret i32 %a
no:
  ret i32 0
}

; Rule: a convergent operation never gains a control dependence.
define i32 @keep_convergent(i32 %x, i1 %c) {
  %a = call i32 @llvm.nvvm.activemask()
  %b = call i32 @together(i32 %x)
  br i1 %c, label %yes, label %no
yes:
  ret i32 %a
no:
  ret i32 %b
}
