(defn steps [a b]
  (loop [x 0.0 y 0.0 n 0]
    (if (and (< n 200) (<= (+ (* x x) (* y y)) 4.0))
      (recur (+ (- (* x x) (* y y)) a) (+ (* 2.0 x y) b) (inc n))
      n)))
(defn picture [size]
  (loop [i 0 sum 0]
    (if (< i (* size size))
      (recur (inc i) (+ sum (steps (- (/ (* 3.0 (rem i size)) size) 2.0) (- (/ (* 3.0 (quot i size)) size) 1.5))))
      sum)))
(println (picture 1200))
