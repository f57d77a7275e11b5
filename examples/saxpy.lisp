;; y = a * x + y, as a kernel. A launch passes each array as its address and its length.
(defkernel saxpy [^double a ^floats x ^floats y]
  (loop [i (thread-index)]
    (when (< i (alength y))
      (aset y i (+ (* a (aget x i)) (aget y i)))
      (recur (+ i (thread-count))))))
