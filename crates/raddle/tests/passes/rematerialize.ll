; passes: rematerialize<registers=2>
declare void @work()

define void @from_what_is_alive_anyway(ptr %p, i1 %c) {
  %x = load i32, ptr %p
  %wide = sext i32 %x to i64
  call void @work()
  br i1 %c, label %use, label %end
use:
  store i64 %wide, ptr %p
  br label %end
end:
  store i32 %x, ptr %p
  ret void
}

define void @keep_what_would_lengthen_a_life(ptr %p, i1 %c) {
  %x = load i128, ptr %p
  %sum = add i128 %x, 1
  call void @work()
  br i1 %c, label %use, label %end
use:
  store i128 %sum, ptr %p
  br label %end
end:
  ret void
}

; A second `freeze` may give another value than the first.
define void @keep_a_frozen_value(ptr %p, i1 %c) {
  %x = load i64, ptr %p
  %frozen = freeze i64 %x
  store i64 %frozen, ptr %p
  br i1 %c, label %use, label %end
use:
  store volatile i64 %frozen, ptr %p
  br label %end
end:
  store volatile i64 %x, ptr %p
  ret void
}
