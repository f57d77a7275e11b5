target triple = "x86_64-unknown-linux-gnu"

declare i32 @personality(...)
declare i32 @outside(i32)
declare void @abort()

define i32 @keep_quiet(i32 %a) {
  ret i32 %a
}

define i32 @cannot_throw(i32 %a) personality ptr @personality {
entry:
  %x = invoke i32 @keep_quiet(i32 %a) to label %done unwind label %pad
done:
  ret i32 %x
pad:
  %thrown = landingpad { ptr, i32 } cleanup catch ptr null
  ret i32 -1
}

define i32 @keep_may_throw(i32 %a) personality ptr @personality {
entry:
  %x = invoke i32 @outside(i32 %a) to label %done unwind label %pad
done:
  ret i32 %x
pad:
  %thrown = landingpad { ptr, i32 } cleanup catch ptr null
  ret i32 -1
}

define void @die() {
  call void @abort()
  ret void
}

define i32 @cannot_return() {
  call void @die()
  %x = call i32 @outside(i32 0)
  ret i32 %x
}
