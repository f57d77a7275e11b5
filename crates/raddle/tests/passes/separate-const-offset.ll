define float @neighbours(ptr %p, i32 %i) {
  %before = add nsw i32 %i, -1
  %after = add nsw i32 %i, 1
  %pa = getelementptr float, ptr %p, i32 %before
  %pb = getelementptr float, ptr %p, i32 %after
  %a = load float, ptr %pa
  %b = load float, ptr %pb
  %sum = fadd float %a, %b
  ret float %sum
}

; Neither access runs before the other, and the pointer of one may be poison where the other's is not.
define void @guarded(ptr %p, i32 %i, i1 %first, i1 %second) {
  br i1 %first, label %one, label %between
one:
  %i1 = add nsw i32 %i, 1
  %p1 = getelementptr i32, ptr %p, i32 %i1
  store i32 1, ptr %p1
  br label %between
between:
  br i1 %second, label %two, label %end
two:
  %i2 = add nsw i32 %i, 2
  %p2 = getelementptr i32, ptr %p, i32 %i2
  store i32 2, ptr %p2
  br label %end
end:
  ret void
}

define i8 @field_before_index(ptr %p, i64 %i) {
  %element = getelementptr { i64, [8 x i8] }, ptr %p, i64 0, i32 1
  %byte = getelementptr i8, ptr %element, i64 %i
  %x = load i8, ptr %byte
  ret i8 %x
}

define float @keep_an_index_that_may_wrap(ptr %p, i32 %i) {
  %after = add i32 %i, 1
  %pa = getelementptr float, ptr %p, i32 %i
  %pb = getelementptr float, ptr %p, i32 %after
  %a = load float, ptr %pa
  %b = load float, ptr %pb
  %sum = fadd float %a, %b
  ret float %sum
}
