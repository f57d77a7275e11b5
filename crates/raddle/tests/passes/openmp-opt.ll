; passes: function-attrs,openmp-opt
target triple = "x86_64-unknown-linux-gnu"

declare i32 @omp_get_thread_num()
declare i32 @omp_get_max_threads()
declare void @GOMP_parallel(ptr, ptr, i32, i32)

define internal void @idle(ptr %data) {
  %x = load i32, ptr %data
  ret void
}

define internal void @busy(ptr %data) {
  store i32 1, ptr %data
  ret void
}

define i32 @asks_twice(ptr %data) {
  %a = call i32 @omp_get_thread_num()
  call void @GOMP_parallel(ptr @idle, ptr %data, i32 0, i32 0)
  %b = call i32 @omp_get_thread_num()
  %sum = add i32 %a, %b
  ret i32 %sum
}

; The program may change this answer.
define i32 @keep_setting(ptr %data) {
  %a = call i32 @omp_get_max_threads()
  call void @GOMP_parallel(ptr @busy, ptr %data, i32 0, i32 0)
  %b = call i32 @omp_get_max_threads()
  %sum = add i32 %a, %b
  ret i32 %sum
}
