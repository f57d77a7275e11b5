define float @loads(i1 %c, ptr %p, ptr %q, i64 %i) {
  br i1 %c, label %left, label %right
left:
  %a = getelementptr inbounds float, ptr %p, i64 %i
  %x = load float, ptr %a, align 16
  br label %join
right:
  %b = getelementptr float, ptr %q, i64 %i
  %y = load float, ptr %b, align 4
  br label %join
join:
  %z = phi float [ %x, %left ], [ %y, %right ]
  ret float %z
}

define void @stores(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %left, label %right
left:
  store i32 0, ptr %p
  br label %join
right:
  %x = load i32, ptr %q
  store i32 %x, ptr %p
  br label %join
join:
  ret void
}

; Rule: volatile operations are never merged.
define void @keep_volatile(i1 %c, ptr %p) {
  br i1 %c, label %left, label %right
left:
  store volatile i32 0, ptr %p
  br label %join
right:
  store i32 1, ptr %p
  br label %join
join:
  ret void
}

define i32 @keep_constant_divisors(i1 %c, i32 %n) {
  br i1 %c, label %left, label %right
left:
  %x = udiv i32 %n, 3
  br label %join
right:
  %y = udiv i32 %n, 5
  br label %join
join:
  %z = phi i32 [ %x, %left ], [ %y, %right ]
  ret i32 %z
}

define i32 @keep_a_load_before_a_store(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %left, label %right
left:
  %x = load i32, ptr %p
  store i32 0, ptr %p
  br label %join
right:
  %y = load i32, ptr %q
  br label %join
join:
  %z = phi i32 [ %x, %left ], [ %y, %right ]
  ret i32 %z
}
