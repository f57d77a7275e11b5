target triple = "x86_64-unknown-linux-gnu"

@text = private constant [4 x i8] c"ab\0A\00"
@open = private constant [2 x i8] c"ab"
@written = global [2 x i8] c"a\00"

declare i64 @strlen(ptr)
declare ptr @strcpy(ptr, ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @printf(ptr, ...)
declare double @pow(double, double)
declare float @floorf(float)

define i64 @strings(ptr %to) {
  %same = call ptr @strcpy(ptr %to, ptr @text)
  %count = call i32 (ptr, ...) @printf(ptr @text)
  %length = call i64 @strlen(ptr @text)
  ret i64 %length
}

define i32 @word(ptr %a, ptr %b) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 4)
  ret i32 %order
}

define double @math(float %x) {
  %whole = call float @floorf(float %x)
  %wide = fpext float %whole to double
  %square = call double @pow(double %wide, double 2.0)
  ret double %square
}

define i32 @keep_unknown() {
  %unended = call i64 @strlen(ptr @open)
  %variable = call i64 @strlen(ptr @written)
  %count = call i32 (ptr, ...) @printf(ptr @text)
  ret i32 %count
}
