define void @odd_width(ptr %p) {
  %x = load i24, ptr %p, align 4
  %y = lshr i24 %x, 3
  store i24 %y, ptr %p, align 4
  ret void
}
define i32 @keep_native(i32 %x) {
  %y = lshr i32 %x, 3
  ret i32 %y
}
