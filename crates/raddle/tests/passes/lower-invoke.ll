declare i32 @personality(...)
declare i32 @outside(i32)

define i32 @guarded(i32 %a) personality ptr @personality {
entry:
  %x = invoke i32 @outside(i32 %a) to label %done unwind label %pad
done:
  ret i32 %x
pad:
  %thrown = landingpad { ptr, i32 } cleanup catch ptr null
  ret i32 -1
}

define i32 @keep_call(i32 %a) {
  %x = call i32 @outside(i32 %a)
  ret i32 %x
}
