@table = internal constant [2 x ptr] [ptr @f, ptr @g]
@cell = internal global ptr null
@open = global ptr @f

define i32 @f(i32 %x) {
  ret i32 %x
}

define i32 @g(i32 %x) {
  ret i32 1
}

define i32 @from_table(i64 %i) {
  %slot = getelementptr ptr, ptr @table, i64 %i
  %p = load ptr, ptr %slot
  %x = call i32 %p(i32 3)
  ret i32 %x
}

define void @set() {
  store ptr @g, ptr @cell
  ret void
}

define i32 @from_cell() {
  %p = load ptr, ptr @cell
  %x = call i32 %p(i32 3)
  ret i32 %x
}

define i32 @keep_exported() {
  %p = load ptr, ptr @open
  %x = call i32 %p(i32 3)
  ret i32 %x
}
