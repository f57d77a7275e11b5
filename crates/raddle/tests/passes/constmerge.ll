@first = internal constant [2 x i32] [i32 1, i32 2]
@read = internal constant [2 x i32] [i32 1, i32 2]
@seen = internal constant [2 x i32] [i32 1, i32 2]
@.str = private constant [3 x i8] c"ab\00"
@.str.1 = private constant [3 x i8] c"ab\00"

declare void @use(ptr, ptr)

define i32 @merged(i64 %i) {
  call void @use(ptr @.str, ptr @.str.1)
  %p = getelementptr i32, ptr @read, i64 %i
  %x = load i32, ptr %p
  ret i32 %x
}

; Rule: two objects have two addresses.
define void @keep_addresses() {
  call void @use(ptr @first, ptr @seen)
  ret void
}

@named = internal constant [3 x i8] c"cd\00"
@.str.2 = private constant [3 x i8] c"cd\00"

define void @keep_a_literal_apart_from_an_object() {
  call void @use(ptr @named, ptr @.str.2)
  ret void
}
