; aa: basic-aa
@first = global [4 x i32] zeroinitializer
@second = global [4 x i32] zeroinitializer
@byte = global i8 0
@table = constant [4 x i32] zeroinitializer
declare void @unknown()
declare void @keeps(ptr)
declare void @reads(ptr readonly captures(none))
declare void @fills(ptr writeonly nocapture) nosync memory(argmem: write)
declare noalias ptr @malloc(i64)

; alias: no, no, no, may, may, no
define void @objects(ptr %p) {
  %slot = alloca i32
  store i32 0, ptr @first
  store i32 0, ptr @second
  store i32 0, ptr %slot
  store i32 0, ptr %p
  ret void
}

; alias: no, no, no, no, no, may
define void @arguments(ptr noalias %a, ptr byval(i32) %b, ptr %c, ptr %d) {
  store i32 0, ptr %a
  store i32 0, ptr %b
  store i32 0, ptr %c
  store i32 0, ptr %d
  ret void
}

; alias: no, may
define void @too_large_for_the_object(ptr %p) {
  store i8 0, ptr @byte
  %wide = load i32, ptr %p
  %narrow = load i8, ptr %p
  ret void
}

; alias: no, no, may
; mod-ref: none, both, both
define void @escapes(ptr %p) {
  %kept = alloca i32
  %given = alloca i32
  store i32 0, ptr %kept
  store i32 0, ptr %given
  call void @keeps(ptr %given)
  %address = ptrtoint ptr %p to i64
  %mixed = xor i64 %address, 8
  %q = inttoptr i64 %mixed to ptr
  store i32 0, ptr %q
  ret void
}

; mod-ref: reads, none, both, none, writes, none
define void @callees_that_keep_nothing(ptr %p) {
  %a = alloca i32
  %b = alloca i32
  store i32 0, ptr %a
  store i32 0, ptr %b
  store i32 0, ptr %p
  call void @reads(ptr %a)
  call void @fills(ptr %b)
  ret void
}

; alias: no
; mod-ref: both, both, none, both
define void @fresh_memory(ptr %p) {
  %new = call noalias ptr @malloc(i64 4)
  store i32 0, ptr %new
  store i32 0, ptr %p
  call void @unknown()
  ret void
}

; mod-ref: reads
define i32 @constant_variable() {
  call void @unknown()
  %x = load i32, ptr @table
  ret i32 %x
}

; alias: must, partial, no
define void @constant_offsets(ptr %p) {
  store i64 0, ptr %p
  %same = load i32, ptr %p
  %q = getelementptr i8, ptr %p, i64 4
  %within = load i32, ptr %q
  %r = getelementptr i8, ptr %p, i64 8
  %after = load i32, ptr %r
  ret void
}

; Fields of any two elements. A stride that is no power of two counts only if nothing wraps.
; alias: no, may
define void @strides(ptr %p, i64 %i, i64 %j, i64 %k) {
  %a = getelementptr inbounds [3 x i32], ptr %p, i64 %i, i64 0
  store i32 0, ptr %a
  %b = getelementptr inbounds [3 x i32], ptr %p, i64 %j, i64 1
  %x = load i32, ptr %b
  %c = getelementptr [3 x i32], ptr %p, i64 %k, i64 2
  %y = load i32, ptr %c
  ret void
}

; alias: no, may
define void @ranges(ptr %p, i64 %n) {
  %i = and i64 %n, 7
  %a = getelementptr i32, ptr %p, i64 %i
  store i32 0, ptr %a
  %b = getelementptr i32, ptr %p, i64 8
  %x = load i32, ptr %b
  %c = getelementptr i32, ptr %p, i64 7
  %y = load i32, ptr %c
  ret void
}

; `i + 1` may wrap, so it is never `i`, but it need not be the element after.
; alias: no, may
define void @unsigned_neighbours(ptr %p, i32 %i) {
  %next = add i32 %i, 1
  %wide = zext i32 %i to i64
  %wide_next = zext i32 %next to i64
  %a = getelementptr i32, ptr %p, i64 %wide
  %b = getelementptr i32, ptr %p, i64 %wide_next
  store i32 0, ptr %b
  %x = load i32, ptr %a
  %c = getelementptr i8, ptr %a, i64 4
  %y = load i32, ptr %c
  ret void
}

; Rule: an index that changes around a loop has one name but many values, so `a[i]` of one iteration may be `a[i + 1]`
; of another. An index from before the loop has one value.
; alias: no, may, may
; across: may, may, may
define void @one_name_many_values(ptr %p, i64 %k) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %a = getelementptr i32, ptr %p, i64 %i
  %b = getelementptr i32, ptr %p, i64 %next
  store i32 0, ptr %a
  store i32 0, ptr %b
  %x = load i32, ptr %p
  br label %loop
}

; across: no
define void @one_value(ptr %p, i64 %k) {
entry:
  br label %loop
loop:
  %a = getelementptr i32, ptr %p, i64 %k
  %b = getelementptr i32, ptr %a, i64 1
  store i32 0, ptr %a
  store i32 0, ptr %b
  br label %loop
}

; alias: no, may
define void @selects(i1 %c, i1 %d) {
  %a = select i1 %c, ptr @first, ptr @second
  %b = select i1 %c, ptr @second, ptr @first
  %e = select i1 %d, ptr @second, ptr @first
  store i32 0, ptr %a
  %x = load i32, ptr %b
  %y = load i32, ptr %e
  ret void
}

; alias: no, no, no
; across: may, no, no
define void @double_buffer(ptr noalias %a, ptr noalias %b, ptr %other) {
entry:
  br label %loop
loop:
  %from = phi ptr [ %a, %entry ], [ %to, %loop ]
  %to = phi ptr [ %b, %entry ], [ %from, %loop ]
  store i32 0, ptr %from
  store i32 0, ptr %to
  store i32 0, ptr %other
  br label %loop
}

; Rule: what was concluded under an assumption must not outlive it. `p` and `q` are apart if they were before, but
; the last edge makes them equal. So `p2` and `q2`, which looked apart on the way, are not, whichever is asked first.
; alias: may, may, may, may, may, may
define void @failed_assumption(ptr %base, i1 %c, i1 %d) {
entry:
  %second = getelementptr i8, ptr %base, i64 4
  br label %loop
loop:
  %p = phi ptr [ %base, %entry ], [ %p2, %join ], [ %base, %reset ]
  %q = phi ptr [ %second, %entry ], [ %q2, %join ], [ %base, %reset ]
  store i32 0, ptr %p
  store i32 0, ptr %q
  br i1 %c, label %swap, label %join
swap:
  br label %join
join:
  %p2 = phi ptr [ %p, %loop ], [ %q, %swap ]
  %q2 = phi ptr [ %q, %loop ], [ %p, %swap ]
  store i32 0, ptr %p2
  store i32 0, ptr %q2
  br i1 %d, label %loop, label %reset
reset:
  br label %loop
}

; alias: no, may
define void @walking_together(ptr %base) {
entry:
  %second = getelementptr i8, ptr %base, i64 4
  br label %loop
loop:
  %p = phi ptr [ %base, %entry ], [ %p1, %loop ]
  %q = phi ptr [ %second, %entry ], [ %q1, %loop ]
  %slower = phi ptr [ %second, %entry ], [ %slower1, %loop ]
  store i32 0, ptr %p
  %x = load i32, ptr %q
  %y = load i32, ptr %slower
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %slower1 = getelementptr i8, ptr %slower, i64 4
  br label %loop
}

; The counter never goes below its start, unless it may wrap.
; alias: no, may
define void @counters(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %i1, %loop ]
  %j = phi i64 [ 1, %entry ], [ %j1, %loop ]
  store i32 0, ptr %p
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %x = load i32, ptr %a
  %b = getelementptr inbounds i32, ptr %p, i64 %j
  %y = load i32, ptr %b
  %i1 = add nsw i64 %i, 1
  %j1 = add i64 %j, 1
  br label %loop
}

; alias: no, may
define void @tested_not_to_be_zero(ptr %p, i64 %i, i64 %n) {
  store i32 0, ptr %p
  %inside = icmp ult i64 %i, %n
  br i1 %inside, label %yes, label %no
yes:
  %b = getelementptr inbounds i64, ptr %p, i64 %n
  %y = load i32, ptr %b
  ret void
no:
  %a = getelementptr inbounds i32, ptr %p, i64 %n
  %x = load i32, ptr %a
  ret void
}

; alias: partial
define void @all_of_the_object(i64 %i) {
  %slot = alloca i64
  store i64 0, ptr %slot
  %a = getelementptr i16, ptr %slot, i64 %i
  %x = load i16, ptr %a
  ret void
}
