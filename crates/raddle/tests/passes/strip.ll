@secret = internal global i32 1
@_0 = global i32 2

define internal i32 @helper() {
  %x = load i32, ptr @secret
  ret i32 %x
}

define i32 @caller() {
  %x = call i32 @helper()
  ret i32 %x
}

define i32 @keep_exported() {
  %x = load i32, ptr @_0
  ret i32 %x
}
