;; Counts random keys, and sums the squares of the counts. The peers' tables are mutable.
(defn next-seed [seed] (bit-and (+ (* seed 69069) 12345) 0x7fffffff))
(defn tally [seed]
  (loop [n 0 seed seed counts (transient {})]
    (if (< n 200000)
      (let [key (* 7919 (mod (quot seed 256) 20000))]
        (recur (inc n) (next-seed seed) (assoc! counts key (inc (get counts key 0)))))
      (persistent! counts))))
(println (reduce + (for [seed (range 30)] (reduce (fn [sum n] (+ sum (* n n))) 0 (vals (tally seed))))))
