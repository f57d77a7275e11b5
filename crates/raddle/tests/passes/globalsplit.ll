target triple = "x86_64-unknown-linux-gnu"

@pair = internal global { i32, ptr } { i32 7, ptr @indexed }
@indexed = internal global [4 x i32] zeroinitializer
@punned = internal global [2 x i32] zeroinitializer

define ptr @fields(i32 %x) {
  store i32 %x, ptr @pair
  %p = load ptr, ptr getelementptr (i8, ptr @pair, i64 8)
  ret ptr %p
}

define i32 @keep_indexed(i64 %i) {
  store i32 1, ptr @indexed
  %p = getelementptr i32, ptr @indexed, i64 %i
  %x = load i32, ptr %p
  ret i32 %x
}

define i64 @keep_overlapping() {
  store i32 1, ptr getelementptr (i8, ptr @punned, i64 4)
  %x = load i64, ptr @punned
  ret i64 %x
}
