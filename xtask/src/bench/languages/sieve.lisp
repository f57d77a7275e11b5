(defn primes [n]
  (let [struck (byte-array n)]
    (loop [i 2 found 0]
      (cond (>= i n) found
            (= (aget struck i) 0) (do (loop [j (* i i)] (when (< j n) (aset struck j 1) (recur (+ j i))))
                                      (recur (inc i) (inc found)))
            :else (recur (inc i) found)))))
(println (loop [turn 0 sum 0] (if (< turn 100) (recur (inc turn) (+ sum (primes 1000000))) sum)))
