define i32 @asks(i32 %x) alwaysinline {
  %y = add i32 %x, 1
  ret i32 %y
}
define i32 @plain(i32 %x) { ret i32 %x }

define i32 @by_callee(i32 %x) {
  %y = call i32 @asks(i32 %x)
  ret i32 %y
}
define i32 @by_call(i32 %x) {
  %y = call i32 @plain(i32 %x) alwaysinline
  ret i32 %y
}
define i32 @keep_unasked(i32 %x) {
  %y = call i32 @plain(i32 %x)
  ret i32 %y
}
define i32 @keep_recursive(i32 %x) alwaysinline {
  %y = call i32 @keep_recursive(i32 %x)
  ret i32 %y
}
