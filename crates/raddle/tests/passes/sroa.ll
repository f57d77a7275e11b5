declare void @sees(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define i32 @counts(i32 %n) {
entry:
  %i = alloca i32
  %never_read = alloca i32
  store i32 0, ptr %i
  br label %loop
loop:
  %old = load i32, ptr %i
  %new = add i32 %old, 1
  store i32 %new, ptr %i
  store i32 %old, ptr %never_read
  %again = icmp slt i32 %new, %n
  br i1 %again, label %loop, label %done
done:
  %last = load i32, ptr %i
  ret i32 %last
}

; Fields keep their types through an untyped temporary, and never share an integer.
define float @copies_fields(ptr %p, float %x) {
  %a = alloca { ptr, float, i32 }
  %temporary = alloca [16 x i8], align 8
  store { ptr, float, i32 } { ptr null, float 0.0, i32 poison }, ptr %a
  %field = getelementptr i8, ptr %a, i64 8
  store float %x, ptr %field
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %temporary, ptr align 8 %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %p, ptr align 8 %temporary, i64 16, i1 false)
  ret float %x
}

define i32 @splits_and_joins(i32 %x, i8 %byte) {
  %union = alloca i32
  store i32 %x, ptr %union
  %second = getelementptr i8, ptr %union, i64 1
  store i8 %byte, ptr %second
  %whole = load i32, ptr %union
  ret i32 %whole
}

define <2 x float> @fills(i8 %byte) {
  %v = alloca <2 x float>
  call void @llvm.memset.p0.i64(ptr %v, i8 %byte, i64 8, i1 false)
  %loaded = load <2 x float>, ptr %v
  ret <2 x float> %loaded
}

define i32 @through_another_slot() {
  %value = alloca i32
  %this = alloca ptr
  store ptr %value, ptr %this
  %pointer = load ptr, ptr %this
  store i32 5, ptr %pointer
  %five = load i32, ptr %value
  ret i32 %five
}

define void @keep_slots(i64 %i) {
  %escapes = alloca i32
  %indexed = alloca [4 x i8]
  %volatile = alloca i32
  %overrun = alloca i32
  call void @sees(ptr %escapes)
  %element = getelementptr i8, ptr %indexed, i64 %i
  store i8 0, ptr %element
  store volatile i32 0, ptr %volatile
  store i64 0, ptr %overrun
  ret void
}

define void @keep_long_copies(ptr %from, ptr %to) {
  %buffer = alloca [1024 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %buffer, ptr %from, i64 1024, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %buffer, i64 1024, i1 false)
  ret void
}

define i32 @chosen_by_a_select(i32 %x, i32 %y, i1 %c) {
  %a = alloca i32
  %b = alloca i32
  store i32 %x, ptr %a
  store i32 %y, ptr %b
  %p = select i1 %c, ptr %a, ptr %b
  %old = load i32, ptr %p
  store i32 0, ptr %p
  %first = load i32, ptr %a
  %sum = add i32 %old, %first
  ret i32 %sum
}
define i32 @swapped_in_a_loop(i1 %c) {
entry:
  %pair = alloca [2 x i32]
  %second = getelementptr i32, ptr %pair, i64 1
  store i32 1, ptr %pair
  br label %loop
loop:
  %from = phi ptr [ %pair, %entry ], [ %to, %loop ]
  %to = phi ptr [ %second, %entry ], [ %from, %loop ]
  %x = load i32, ptr %from
  %doubled = shl i32 %x, 1
  store i32 %doubled, ptr %to
  br i1 %c, label %loop, label %done
done:
  ret i32 %x
}
define i32 @other_memory_is_read_only_if_chosen(ptr %other, i1 %c) {
  %zero = alloca i32
  store i32 0, ptr %zero
  %p = select i1 %c, ptr %other, ptr %zero
  %x = load i32, ptr %p
  ret i32 %x
}
define i1 @compared(i1 %c) {
  %a = alloca [2 x i32]
  %end = getelementptr i32, ptr %a, i64 2
  %optional = select i1 %c, ptr %a, ptr null
  %is_null = icmp eq ptr %optional, null
  %is_before = icmp ult ptr %a, %end
  %both = and i1 %is_null, %is_before
  ret i1 %both
}
define i32 @an_index_with_one_possible_value(i64 %i, i32 %x) {
  %row = alloca [1 x [2 x i32]]
  %at = getelementptr [2 x i32], ptr %row, i64 %i, i64 1
  store i32 %x, ptr %at
  %second = getelementptr i32, ptr %row, i64 1
  %y = load i32, ptr %second
  ret i32 %y
}
define void @keep_a_choice_that_escapes(ptr %out, i1 %c) {
  %a = alloca i32
  %b = alloca i32
  %p = select i1 %c, ptr %a, ptr %b
  store i32 1, ptr %p
  store ptr %p, ptr %out
  ret void
}

define i16 @a_comparison_of_a_slot_chooses_it(ptr %other) {
  %slot = alloca [16 x i8]
  store i16 7, ptr %slot
  %inside = getelementptr i8, ptr %slot, i64 8
  %is_null = icmp eq ptr null, %inside
  %chosen = select i1 %is_null, ptr %slot, ptr %other
  %value = load i16, ptr %chosen
  ret i16 %value
}
