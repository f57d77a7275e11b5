@table = global [3 x ptr] [ptr @f, ptr @g, ptr @only]

define i32 @f(i32 %x) {
  ret i32 %x
}

define i32 @g(i32 %x) {
  ret i32 1
}

define i64 @only(i64 %x) {
  ret i64 %x
}

define i64 @one_fits(ptr %p) {
  %x = call i64 %p(i64 3)
  ret i64 %x
}

define i32 @keep_two_fit(ptr %p) {
  %x = call i32 %p(i32 3)
  ret i32 %x
}
