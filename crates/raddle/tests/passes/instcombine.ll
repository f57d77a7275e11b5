@numbers = constant [2 x i32] [i32 7, i32 9]
@pointers = constant ptr @numbers
@variable = global i32 1
@from_host = externally_initialized constant i32 1
@replaceable = weak constant i32 1

define i32 @loads_constants(i32 %x) {
  %table = load ptr, ptr @pointers
  %second = getelementptr i32, ptr %table, i64 1
  %nine = load i32, ptr %second
  %eight = sub i32 %nine, 1
  %product = mul i32 %x, %eight
  ret i32 %product
}

; The phis refer to each other, and only %x ever enters them.
define i32 @web_of_phis(i32 %x, i1 %c) {
entry:
  br label %outer
outer:
  %a = phi i32 [ %x, %entry ], [ %b, %latch ]
  br label %inner
inner:
  %b = phi i32 [ %a, %outer ], [ %b, %inner ]
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %done
done:
  %zero = sub i32 %b, %x
  ret i32 %zero
}

declare void @use(...)

define i32 @keep_loads() {
  %a = load i32, ptr @variable
  %b = load i32, ptr @from_host
  %c = load i32, ptr @replaceable
  %d = load volatile i32, ptr @numbers
  %half_a_pointer = load i32, ptr @pointers
  call void (...) @use(i32 %b, i32 %c, i32 %half_a_pointer)
  ret i32 %a
}

; What these give depends on flush to zero, or on the target.
define float @keep_floats(float %x, ptr %p) {
  %subnormal = fmul float 0x3810000000000000, 0.5
  %nan = fdiv float 0.0, 0.0
  %out_of_range = fptosi float 1.0e10 to i32
  %signed_zero = fadd float %x, 0.0
  store volatile float %subnormal, ptr %p
  store volatile float %nan, ptr %p
  store volatile i32 %out_of_range, ptr %p
  ret float %signed_zero
}

; A block has at most 1,024 threads, but a grid may be longer than 65,535 blocks.
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
define { i1, i1 } @knows_the_hardware() {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %always = icmp slt i32 %thread, 1024
  %sometimes = icmp slt i32 %block, 65536
  %first = insertvalue { i1, i1 } poison, i1 %always, 0
  %both = insertvalue { i1, i1 } %first, i1 %sometimes, 1
  ret { i1, i1 } %both
}

define i64 @modulo_as_in_python(i64 %x) {
  %rest = srem i64 %x, 32
  %signs = xor i64 %rest, 32
  %differ = icmp slt i64 %signs, 0
  %inexact = icmp ne i64 %rest, 0
  %wrong = and i1 %inexact, %differ
  %raised = add i64 %rest, 32
  %modulo = select i1 %wrong, i64 %raised, i64 %rest
  %quotient = sdiv i64 %x, 32
  %lowered = add i64 %quotient, -1
  %floor = select i1 %wrong, i64 %lowered, i64 %quotient
  %both = mul i64 %modulo, %floor
  ret i64 %both
}

define i1 @status_passed_on(i32 %status) {
  %zero = icmp eq i32 %status, 0
  %none = icmp eq i32 %status, -2
  %fine = or i1 %zero, %none
  %outer = select i1 %fine, i32 0, i32 %status
  %outer_zero = icmp eq i32 %outer, 0
  %outer_none = icmp eq i32 %outer, -2
  %outer_fine = or i1 %outer_zero, %outer_none
  ret i1 %outer_fine
}

define i1 @truth_in_a_byte(i1 %c, i32 %x) {
entry:
  br i1 %c, label %test, label %join
test:
  %positive = icmp sgt i32 %x, 0
  %byte = zext i1 %positive to i8
  br label %join
join:
  %truth = phi i8 [ 0, %entry ], [ %byte, %test ]
  %again = icmp ne i8 %truth, 0
  ret i1 %again
}

define ptr @round_trip(ptr %p) {
  %address = ptrtoint ptr %p to i64
  %back = inttoptr i64 %address to ptr
  ret ptr %back
}

; Rule: a sum of integers may be an address in another object, even if one term is scaled.
define ptr @keep_two_addresses(ptr %p, i64 %words) {
  %address = ptrtoint ptr %p to i64
  %distance = shl i64 %words, 2
  %sum = add i64 %address, %distance
  %q = inttoptr i64 %sum to ptr
  ret ptr %q
}

define float @double_for_nothing(float %x) {
  %wide = fpext float %x to double
  %half = fmul double %wide, 5.0e-01
  %narrow = fptrunc double %half to float
  ret float %narrow
}

define float @keep_a_double_that_no_float_is(float %x) {
  %wide = fpext float %x to double
  %tenth = fmul double %wide, 1.0e-01
  %narrow = fptrunc double %tenth to float
  ret float %narrow
}

define double @allowed_by_flags(double %x) {
  %same = fadd nsz double %x, 0.0
  %fifth = fdiv arcp double %same, 5.0
  ret double %fifth
}

; Rule: `minnum`, `minimum` and a select treat NaN and the two zeros differently, so none stands for another.
define double @keep_a_select_of_floats(double %x, double %y) {
  %less = fcmp olt double %x, %y
  %least = select i1 %less, double %x, double %y
  ret double %least
}

define i32 @rotate_by_a_sum_and_by_a_variable(i32 %x, i32 %n) {
  %up = shl i32 %x, 13
  %down = lshr i32 %x, 19
  %y = add i32 %up, %down
  %rest = sub i32 32, %n
  %low = lshr i32 %y, %n
  %high = shl i32 %y, %rest
  %z = or i32 %low, %high
  ret i32 %z
}

; Rule: a rotation takes its count modulo the width, and a shift does not. These two shifts are no rotation.
define i32 @keep_shifts_that_overlap(i32 %x) {
  %up = shl i32 %x, 8
  %down = lshr i32 %x, 23
  %both = or i32 %up, %down
  ret i32 %both
}

declare double @llvm.sqrt.f64(double)
declare i32 @llvm.nvvm.d2i.hi(double)
declare i32 @llvm.nvvm.d2i.rn(double)
declare i32 @llvm.nvvm.prmt(i32, i32, i32)
declare float @llvm.nvvm.mul.rn.ftz.f(float, float)

; 0x3ff6a09e, 2 and 0xff112233.
define [3 x i32] @intrinsics_of_constants() {
  %root = call double @llvm.sqrt.f64(double 2.0)
  %high = call i32 @llvm.nvvm.d2i.hi(double %root)
  %even = call i32 @llvm.nvvm.d2i.rn(double 2.5)
  %bytes = call i32 @llvm.nvvm.prmt(i32 u0x00332211, i32 u0x80, i32 u0xc012)
  %first = insertvalue [3 x i32] poison, i32 %high, 0
  %second = insertvalue [3 x i32] %first, i32 %even, 1
  %all = insertvalue [3 x i32] %second, i32 %bytes, 2
  ret [3 x i32] %all
}

; Rule: what is folded must be what the target computes under its options. This product would be flushed to zero.
define float @keep_a_subnormal_product() {
  %tiny = call float @llvm.nvvm.mul.rn.ftz.f(float 0x3820000000000000, float 1.25e-01)
  ret float %tiny
}

define void @broadcast(ptr %p, i64 %length) {
entry:
  br label %loop
loop:
  %old = phi i64 [ 0, %entry ], [ %index, %loop ]
  %i = load volatile i64, ptr %p
  %is_long = icmp ugt i64 %length, 1
  %index = select i1 %is_long, i64 %i, i64 %old
  store volatile i64 %index, ptr %p
  br label %loop
}

define void @keep_the_latest(ptr %p) {
entry:
  br label %loop
loop:
  %old = phi i64 [ 0, %entry ], [ %index, %loop ]
  %i = load volatile i64, ptr %p
  %is_long = icmp ugt i64 %i, 1
  %index = select i1 %is_long, i64 %i, i64 %old
  store volatile i64 %index, ptr %p
  br label %loop
}

define i32 @halves_rejoin(i32 %word) {
  %low = trunc i32 %word to i16
  %wide = zext i16 %low to i32
  %high = and i32 %word, -65536
  %whole = or i32 %wide, %high
  ret i32 %whole
}

define i32 @mask_in_place_of_two_conversions(i32 %x) {
  %low = trunc i32 %x to i16
  %word = zext i16 %low to i32
  ret i32 %word
}
