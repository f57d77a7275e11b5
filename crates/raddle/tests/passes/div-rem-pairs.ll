define i32 @quotient_first(i32 %x, i32 %y) {
  %quotient = sdiv exact i32 %x, %y
  %rest = srem i32 %x, %y
  %both = xor i32 %quotient, %rest
  ret i32 %both
}

define i64 @remainder_first(i64 %x, i64 %y, i1 %c) {
entry:
  %rest = urem i64 %x, %y
  br i1 %c, label %divide, label %done
divide:
  %quotient = udiv i64 %x, %y
  ret i64 %quotient
done:
  ret i64 %rest
}

define i32 @keep_strangers(i32 %x, i32 %y, i1 %c) {
entry:
  %unsigned = udiv i32 %x, %y
  br i1 %c, label %left, label %right
left:
  %quotient = sdiv i32 %x, %y
  ret i32 %quotient
right:
  %rest = srem i32 %x, %y
  %both = xor i32 %unsigned, %rest
  ret i32 %both
}
