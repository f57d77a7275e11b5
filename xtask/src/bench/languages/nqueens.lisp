(defn safe? [columns row column]
  (loop [above 0]
    (if (= above row)
      true
      (let [apart (- (aget columns above) column) distance (- row above)]
        (if (or (= apart 0) (= apart distance) (= apart (- distance))) false (recur (inc above)))))))
(defn place [columns n row]
  (if (= row n)
    1
    (loop [column 0 found 0]
      (cond (= column n) found
            (safe? columns row column) (do (aset columns row column) (recur (inc column) (+ found (place columns n (inc row)))))
            :else (recur (inc column) found)))))
(println (place (long-array 12) 12 0))
