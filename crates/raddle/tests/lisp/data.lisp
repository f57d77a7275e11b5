(load "check.lisp")

(expect (+) 0, (- 2) -2, (- 0.0) -0.0, (+ 1 2.0) 3.0, (/ 7 2) 3.5, (quot -7 2) -3, (rem -7 2) -1, (mod -7 2) 1, (mod 7 -2) -1
        (mod -7.5 2) 0.5, (< 1 2 3) true, (< 1 3 2 4) false, (= 1 1.0) false, (== 1 1.0) true, (= ##NaN ##NaN) false
        (* 3037000499 3037000499) 9223372030926249001, (+ (hide 140737488355327) 1) 140737488355328
        (= (hide 9000000000000000000) (* (hide 3000000000) 3000000000)) true, (long -2.9) -2, (round 2.5) 3, (abs -3) 3
        (bit-shift-left 1 63) -9223372036854775808, (unsigned-bit-shift-right -1 60) 15, (bit-not 0) -1, (bit-and 12 10 8) 8
        (max 1 2.5 2) 2.5, (sqrt 16) 4.0, (pow 2 10) 1024.0, (floor -0.5) -1.0, 0x10 16, 1e3 1000.0
        (fault (inc (hide 9223372036854775807))) :overflow, (fault (* 4294967296 4294967296)) :overflow
        (fault (quot 1 (hide 0))) :division-by-zero, (fault (+ 1 "2")) :type-error, (fault (long ##Inf)) :overflow)

(expect (cons 1 nil) (1), (cons 0 [1 2]) (0 1 2), (first nil) nil, (first [7]) 7, (rest [1]) (), (next '(1)) nil, (seq {}) nil
        (seq "hé") ("h" "é"), (count "hé") 2, (count nil) 0, (nth '(1 2) 1) 2, (nth [1] 5 :no) :no, (fault (nth [1] -1)) :index-error
        (conj '(2) 1) (1 2), (conj [1] 2 3) [1 2 3], (conj {} [:a 1]) {:a 1}, (conj nil 1) (1), (pop [1 2]) [1], (peek [1 2]) 2
        (assoc [1 2] 2 3) [1 2 3], (assoc nil :a 1 :b 2) {:a 1 :b 2}, (dissoc {:a 1 :b 2} :a) {:b 2}, (get "ab" 1) "b", (get 5 1) nil
        (contains? {:a nil} :a) true, (contains? [1] 1) false, (= [1 [2]] '(1 (2))) true, (= {:a 1 :b 2} {:b 2 :a 1}) true
        (get {[1 2] :found} '(1 2)) :found, (keys {:a 1 :b 2}) (:a :b), (vals {}) nil, (into [0] (range 1 3)) [0 1 2]
        (into {} [[1 2]]) {1 2}, (range 3 0 -1) (3 2 1), (range 0 1 0.5) (0 0.5), (map + [1 2] [3 4] [5 6 7]) (9 12)
        (filter even? (range 5)) (0 2 4), (reduce + []) 0, (reduce conj [] "ab") ["a" "b"], (take 2 [1 2 3]) (1 2), (drop 5 [1]) ()
        (concat [1] nil '(2)) (1 2), (last [1 2]) 2, (butlast [1]) nil, (some even? [1 2]) true, (every? odd? []) true
        (sort [3 1.5 2]) (1.5 2 3), (sort > [1 3 2]) (3 2 1), (sort-by count ["bb" "a" "cc"]) ("a" "bb" "cc")
        (frequencies "aba") {"a" 2 "b" 1}, (group-by odd? [1 2 3]) {true [1 3] false [2]}, (distinct [1 2 1]) (1 2)
        (update-in {:a {:b 1}} [:a :b] + 2) {:a {:b 3}}, (get-in {:a [5]} [:a 0]) 5, (get-in {} [:a :b] 0) 0
        (merge {:a 1} nil {:a 2}) {:a 2}, (zipmap [:a] [1]) {:a 1}, (flatten [1 [2 [3]]]) (1 2 3), (partition 2 [1 2 3]) ((1 2))
        (str "a" 1 nil :k ["s"]) "a1:k[\"s\"]", (pr-str "a\n" 'b) "\"a\\n\" b", (subs "héllo" 1 3) "él", (name :k) "k"
        (keyword "k") :k, (parse-long "12") 12, (parse-long "x") nil
        (map type [nil true 1 1.0 'a :a "a" '(1) [1] {} inc (atom 1) (byte-array 0)])
        (:nil :boolean :int :float :symbol :keyword :string :list :vector :map :fn :atom :byte-array))

(expect (let [a (long-array 3)] (aset a 1 -5) (vec a)) [0 -5 0], (vec (float-array [1 0.5])) [1.0 0.5]
        (let [a (hide (int-array 1))] (aset a 0 7) (+ (aget a 0) (alength a))) 8
        (fault (aget (byte-array 2) 2)) :index-error, (fault (aset (byte-array 1) 0 256)) :overflow
        (fault (aset (hide (int-array 1)) 0 2147483648)) :overflow, (fault (long-array -1)) :index-error
        (let [v [1] t (transient v)] (conj! t 2) (assoc! t 0 0) [v (persistent! t)]) [[1] [0 2]]
        (let [m {:a 1} t (transient m)] (dotimes [_ 3] (assoc! t :a (inc (get t :a)))) [m (persistent! t)]) [{:a 1} {:a 4}]
        (let [t (assoc! (transient {}) :a 1)] (get t :a) (dissoc! t :a) (persistent! (assoc! t :a 2))) {:a 2}
        (fault (let [t (transient {})] (persistent! t) (assoc! t 1 1))) :type-error)

;; Vectors and maps against arrays, through random edits, with every old version kept and collections between.
(defn random [seed] (bit-and (+ (* seed 1103515245) 12345) 0x7fffffff))
(defn edited-vector [v model seed grows]
  (let [n (count v) choice (mod (quot seed 64) 10)]
    (cond (and (pos? n) (< choice 2)) (let [at (mod (quot seed 1024) n)] (aset model at seed) [assoc assoc! at [seed]])
          (and (pos? n) (= grows (< choice 4))) [pop pop!]
          :else (do (aset model n seed) [conj conj! [seed]]))))
(defn vectors-agree [steps]
  (let [model (long-array steps)]
    (loop [step 0 seed 1 v [] t (transient []) saved ()]
      (if (< step steps)
        (let [[edit edit! & arguments] (edited-vector v model seed (< (* 2 step) steps))
              v (apply edit v arguments) t (apply edit! t arguments)]
          (if (zero? (mod step 997))
            (let [frozen (persistent! t)]
              (recur (inc step) (random seed) v (transient frozen) (cons [v frozen (take (count v) model)] saved)))
            (recur (inc step) (random seed) v t saved)))
        (every? (fn [[v frozen numbers]] (and (= v frozen) (= (map first v) numbers))) saved)))))
(defn maps-agree [steps size]
  (let [model (long-array size)]
    (loop [step 1 seed 1 m {} t (transient {}) saved ()]
      (let [at (mod (quot seed 256) size) key (if (odd? at) at (str at)) adds (pos? (mod (quot seed 16) 3))
            m (if adds (assoc m key [step]) (dissoc m key)) t (if adds (assoc! t key [step]) (dissoc! t key))]
        (aset model at (if adds step 0))
        (cond (= step steps)
              (every? (fn [[m frozen numbers]]
                        (and (= m frozen) (= (count m) (count (keys m)) (count (filter pos? numbers)))
                             (= numbers (map (fn [at] (first (get m (if (odd? at) at (str at)) [0]))) (range size)))))
                      saved)
              (zero? (mod step 997))
              (let [frozen (persistent! t)] (recur (inc step) (random seed) m (transient frozen) (cons [m frozen (vec model)] saved)))
              :else (recur (inc step) (random seed) m t saved))))))
(expect (vectors-agree 12000) true, (maps-agree 5000 12) true, (maps-agree 40000 3000) true
        (let [v (vec (range 40000))] (loop [v v] (if (= (peek v) (dec (count v))) (recur (pop v)) v))) []
        ;; Functions with one code have one hash.
        (let [fs (map (fn [n] (fn [] n)) (range 30)) m (zipmap fs (range 30))] (map (apply dissoc m (take 28 fs)) (drop 27 fs))) (nil 28 29))

(done)
