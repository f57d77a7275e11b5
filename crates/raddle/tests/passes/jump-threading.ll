declare void @llvm.nvvm.barrier0()
declare i32 @llvm.nvvm.activemask()

; A status code, as inlining leaves it.
define i32 @status(i1 %fails, ptr %p) {
entry:
  br i1 %fails, label %error, label %work
error:
  store i32 1, ptr %p
  br label %returned
work:
  %x = load i32, ptr %p
  br label %returned
returned:
  %status = phi i32 [ 7, %error ], [ 0, %work ]
  %result = phi i32 [ undef, %error ], [ %x, %work ]
  %zero = icmp eq i32 %status, 0
  %none = icmp eq i32 %status, -2
  %ok = or i1 %zero, %none
  br i1 %ok, label %use, label %fail
use:
  store i32 %result, ptr %p
  ret i32 0
fail:
  ret i32 %status
}

; One edge decides, and a value of the copied block is used past the join.
define i32 @one_edge(i1 %a, i1 %b, i32 %x, ptr %p) {
entry:
  br i1 %a, label %second, label %join
second:
  store i32 1, ptr %p
  br label %join
join:
  %both = phi i1 [ false, %entry ], [ %b, %second ]
  %y = mul i32 %x, %x
  br i1 %both, label %then, label %done
then:
  store i32 2, ptr %p
  br label %done
done:
  %z = phi i32 [ %y, %join ], [ 5, %then ]
  %sum = add i32 %y, %z
  ret i32 %sum
}

define void @implied_by_an_earlier_branch(i32 %x, ptr %p) {
entry:
  %small = icmp ult i32 %x, 4
  br i1 %small, label %first, label %join
first:
  store i32 1, ptr %p
  br label %join
join:
  %large = icmp sgt i32 %x, 9
  br i1 %large, label %second, label %done
second:
  store i32 2, ptr %p
  br label %done
done:
  ret void
}

define void @switch_on_a_phi(i1 %c, i32 %x, ptr %p) {
entry:
  br i1 %c, label %first, label %join
first:
  store i32 1, ptr %p
  br label %join
join:
  %key = phi i32 [ %x, %entry ], [ 2, %first ]
  switch i32 %key, label %done [ i32 1, label %one  i32 2, label %two ]
one:
  store i32 2, ptr %p
  br label %done
two:
  store i32 3, ptr %p
  br label %done
done:
  ret void
}

; Copying the header for the first iteration would give the loop a second entry.
define void @keep_loop_header(i1 %again, ptr %p) {
entry:
  br label %header
header:
  %first = phi i1 [ true, %entry ], [ false, %latch ]
  br i1 %first, label %start, label %latch
start:
  store i32 1, ptr %p
  br label %latch
latch:
  br i1 %again, label %header, label %done
done:
  ret void
}

; Rule: a barrier is never copied, for the threads would then wait at different ones.
define void @keep_barrier(i1 %c, ptr %p) {
entry:
  br i1 %c, label %first, label %join
first:
  store i32 1, ptr %p
  br label %join
join:
  call void @llvm.nvvm.barrier0()
  br i1 %c, label %second, label %done
second:
  store i32 2, ptr %p
  br label %done
done:
  ret void
}

; Rule: threads that meet before a warp operation go on meeting there. Some may not be led past the join.
define void @keep_meeting_before_warp_operation(i1 %a, i1 %b, ptr %p) {
entry:
  br i1 %a, label %join, label %second
second:
  store i32 1, ptr %p
  br label %join
join:
  %either = phi i1 [ true, %entry ], [ %b, %second ]
  br i1 %either, label %then, label %done
then:
  %mask = call i32 @llvm.nvvm.activemask()
  store i32 %mask, ptr %p
  br label %done
done:
  ret void
}

define void @keep_costly(i1 %c, i32 %x, ptr %p) {
entry:
  br i1 %c, label %first, label %join
first:
  store i32 1, ptr %p
  br label %join
join:
  %y = udiv i32 100, %x
  br i1 %c, label %second, label %done
second:
  store i32 %y, ptr %p
  br label %done
done:
  ret void
}
