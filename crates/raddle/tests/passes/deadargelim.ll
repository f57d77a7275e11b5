@pointer = global ptr @keep_address_taken

; %depth only feeds itself, and the result only feeds the result.
define internal i32 @walks(ptr %p, i32 %depth, { i32, i32 } %pair, i32 %n) {
entry:
  %first = extractvalue { i32, i32 } %pair, 0
  store i32 %first, ptr %p
  %done = icmp eq i32 %n, 0
  br i1 %done, label %base, label %again
base:
  %share = udiv i32 100, %depth
  ret i32 %share
again:
  %deeper = add i32 %depth, 1
  %less = add i32 %n, -1
  %r = call i32 @walks(ptr %p, i32 %deeper, { i32, i32 } %pair, i32 %less)
  ret i32 %r
}

define linkonce_odr void @hands_on(ptr %p, i32 %depth, i32 %n) {
  %square = mul i32 %n, %n
  %pair = insertvalue { i32, i32 } zeroinitializer, i32 %square, 1
  %unused = call i32 @walks(ptr %p, i32 %depth, { i32, i32 } %pair, i32 %n)
  ret void
}

define void @top(ptr %p, i32 %n) {
  %depth = load i32, ptr %p
  call void @hands_on(ptr %p, i32 %depth, i32 %n)
  ret void
}

define internal void @keep_address_taken(i32 %x) { ret void }
define void @keep_exported(i32 %x) { ret void }
define internal void @keep_miscalled(i32 %x) { ret void }
define internal i32 @keep_needed(i32 %x) { ret i32 %x }

define i32 @keep_caller() {
  call void @keep_address_taken(i32 1)
  call void @keep_exported(i32 1)
  call void @keep_miscalled(i64 1)
  %x = call i32 @keep_needed(i32 1)
  ret i32 %x
}
