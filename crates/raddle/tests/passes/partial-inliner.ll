declare void @work(i32)

define i32 @early(ptr %p) {
entry:
  %none = icmp eq ptr %p, null
  br i1 %none, label %done, label %rest
rest:
  call void @work(i32 0)
  call void @work(i32 1)
  call void @work(i32 2)
  call void @work(i32 3)
  call void @work(i32 4)
  %x = load i32, ptr %p
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ %x, %rest ]
  ret i32 %r
}

define i32 @caller(ptr %p) {
  %x = call i32 @early(ptr %p)
  ret i32 %x
}

define i32 @keep_noinline(ptr %p) noinline {
entry:
  %none = icmp eq ptr %p, null
  br i1 %none, label %done, label %rest
rest:
  call void @work(i32 0)
  call void @work(i32 1)
  call void @work(i32 2)
  call void @work(i32 3)
  call void @work(i32 4)
  %x = load i32, ptr %p
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ %x, %rest ]
  ret i32 %r
}

define i32 @keep_caller(ptr %p) {
  %x = call i32 @keep_noinline(ptr %p)
  ret i32 %x
}
