; aa: default,anders-aa
define internal void @either(ptr %p) {
  ret void
}

; Unification loses this, since both objects are passed to `either` too.
; alias: no by anders-aa, may, may
define internal void @apart(ptr %a, ptr %b, ptr %both) {
  store i32 0, ptr %a
  store i32 0, ptr %b
  store i32 0, ptr %both
  ret void
}

declare ptr @unknown(ptr)

; alias: no by anders-aa, may
define internal void @outside(ptr %result, ptr %kept, ptr %given) {
  store i32 0, ptr %result
  %x = load i32, ptr %kept
  %y = load i32, ptr %given
  ret void
}

define void @caller(i1 %c) {
  %a = alloca i32
  %b = alloca i32
  call void @either(ptr %a)
  call void @either(ptr %b)
  %both = select i1 %c, ptr %a, ptr %b
  call void @apart(ptr %a, ptr %b, ptr %both)
  %result = call ptr @unknown(ptr %b)
  call void @outside(ptr %result, ptr %a, ptr %b)
  ret void
}
