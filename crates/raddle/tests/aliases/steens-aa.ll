; alias: no by steens-aa, no by steens-aa, no by steens-aa
define internal void @apart(ptr %a, ptr %b, ptr %holder) {
  store i32 0, ptr %a
  store i32 0, ptr %b
  %c = load ptr, ptr %holder
  ret void
}

; One call of the two passes the same object twice.
; alias: may
define internal void @sometimes_together(ptr %a, ptr %b) {
  store i32 0, ptr %a
  store i32 0, ptr %b
  ret void
}

; alias: no by steens-aa, no by steens-aa, may
define internal void @through_memory(ptr %holder, ptr %b) {
  %a = load ptr, ptr %holder
  store i32 0, ptr %a
  store i32 0, ptr %b
  ret void
}

; The pointer was copied as an integer.
; alias: may
define internal void @through_an_integer(ptr %a, ptr %b) {
  store i32 0, ptr %a
  store i32 0, ptr %b
  ret void
}

; alias: may
define internal void @address_taken(ptr %a, ptr %b) {
  store i32 0, ptr %a
  store i32 0, ptr %b
  ret void
}

; alias: may
define void @exported(ptr %a, ptr %b) {
  store i32 0, ptr %a
  store i32 0, ptr %b
  ret void
}

define ptx_kernel void @kernel(ptr noalias %x, ptr noalias %y, ptr %out) {
  %unused = alloca ptr
  call void @apart(ptr %x, ptr %y, ptr %unused)

  %s = alloca i32
  %t = alloca i32
  call void @sometimes_together(ptr %s, ptr %t)
  call void @sometimes_together(ptr %s, ptr %s)

  %u = alloca i32
  %holder = alloca ptr
  store ptr %u, ptr %holder
  call void @through_memory(ptr %holder, ptr %u)

  %v = alloca i32
  %original = alloca ptr
  %copy = alloca ptr
  store ptr %v, ptr %original
  %bits = load i64, ptr %original
  store i64 %bits, ptr %copy
  %again = load ptr, ptr %copy
  call void @through_an_integer(ptr %v, ptr %again)

  %w = alloca i32
  %z = alloca i32
  call void @address_taken(ptr %w, ptr %z)
  store ptr @address_taken, ptr %out
  call void @exported(ptr %w, ptr %z)
  ret void
}
