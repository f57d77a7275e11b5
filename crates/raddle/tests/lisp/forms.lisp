(load "check.lisp")

(expect (if nil 1 2) 2, (if false 1) nil, (if 0 1 2) 1, (if () 1 2) 1, (if (hide false) 1 2.5) 2.5
        (do) nil, (let [a 1 b (+ a 1) a (* b 10)] [a b]) [20 2], 'x x, '(a "b" :c) (a "b" :c)
        (and) true, (and 1 nil 2) nil, (and 1 2) 2, (or) nil, (or nil false 3) 3, (or nil false) false
        (cond false 1 (hide nil) 2 :else 3) 3, (cond) nil, (when true 1 2) 2, (when-not true 1) nil
        (case (hide 3) 1 :one (2 3) :few :many) :few, (case 9 1 :one :many) :many, (fault (case 9 1 :one)) :error
        (if-let [x (get {:a 1} :a)] (inc x) 0) 2, (when-let [x nil] 1) nil
        (-> 5 (- 2) str) "3", (->> [1 2] (map inc) (reduce +)) 5
        (for [x [1 2 3] :when (odd? x) y [:a :b] :let [z (* x x)]] [z y]) ([1 :a] [1 :b] [9 :a] [9 :b]))

;; Loops, whose variables may change their types.
(expect (loop [i 0 sum 0] (if (< i 5) (recur (inc i) (+ sum i)) sum)) 10
        (loop [x 0 n 3] (if (zero? n) x (recur (+ x 0.5) (dec n)))) 1.5
        (loop [a 1 b 2.5 c :k n 4] (if (zero? n) [a b c] (recur b c a (dec n)))) [2.5 :k 1]
        (loop [f inc n 2 x 0] (if (zero? n) x (recur dec (dec n) (f x)))) 0
        (loop [[x & more] [1 2 3] sum 0] (if x (recur more (+ sum x)) sum)) 6
        (let [seen (atom [])] (dotimes [i 2] (doseq [j [:a :b]] (swap! seen conj [i j]))) @seen) [[0 :a] [0 :b] [1 :a] [1 :b]]
        (map (fn [f] (f)) (loop [i 0 fs ()] (if (< i 3) (recur (inc i) (cons (fn [] i) fs)) fs))) (2 1 0))

;; Functions.
(defn arities ([] :none) ([a] [a]) ([a b c d e] [e d c b a]) ([a b & more] [a b more]))
(defn many [a b c d e f g h i j] (if (pos? a) (many (dec a) c d e f g h i j b) [b c d e f g h i j]))
(defn floats [a b c d e f g h i j n] (if (pos? n) (+ 0.5 (floats b c d e f g h i j a (dec n))) (- j a)))
(defn adder [n] (fn [x] (+ x n)))
(def add-ten (adder 10))
(defn hinted [^long n ^double x] (* n x))
(expect (arities) :none, (arities 1) [1], (arities 1 2) [1 2 nil], (arities 1 2 3) [1 2 (3)], (arities 1 2 3 4 5) [5 4 3 2 1]
        (map (fn [n] (apply (hide arities) (range n))) (range 7))
        (:none [0] [0 1 nil] [0 1 (2)] [0 1 (2 3)] [4 3 2 1 0] [0 1 (2 3 4 5)])
        ((hide arities) 1 2 3 4) [1 2 (3 4)], (many 2 1 2 3 4 5 6 7 8 9) [3 4 5 6 7 8 9 1 2]
        ((hide many) 1 :b 2.0 true 4 5 6 7 8 9) [2.0 true 4 5 6 7 8 9 :b]
        (floats 0.0 1.0 2.0 3.0 4.0 5.0 6.0 7.0 8.0 9.0 2) 0.0
        (add-ten 1) 11, ((adder 0.5) 1) 1.5, (map (adder 1) [1 2.5]) (2 3.5), (apply + 1 2 [3 4]) 10
        (apply + (range 100000)) 4999950000
        ((fn fact [n] (if (< n 2) 1 (* n (fact (dec n))))) 20) 2432902008176640000
        (let [k (hide 2) f (fn self [n] (if (zero? n) self (self (- n k))))] (identical? f (f 4))) true
        (let [k (hide 1) f (fn [] k)] (= f f)) true
        ((comp inc (partial * 2)) 5) 11, ((constantly 1) 2 3) 1, (:a {:a 1}) 1, (:b {:a 1} 2) 2
        (map :a [{:a 1} {}]) (1 nil), ({:a 1} :a) 1, ([4 5] 1) 5, (hinted 2 3) 6.0, (hinted (hide 2) (hide 1)) 2.0
        (let [[a [b] & c :as all] [1 [2] 3] {:keys [x] y :y} {:x 4 :y 5}] [a b c all x y]) [1 2 (3) [1 [2] 3] 4 5]
        (fault (hinted 1.5 1)) :type-error, (fault (add-ten)) :arity-error, (fault ((hide add-ten) 1 2)) :arity-error
        (fault (1 2)) :type-error, (fault (missing 1)) :undefined, (fault (first 1 2)) :arity-error)

;; Patterns take keyword arguments and defaults.
(expect ((fn [& {:keys [a b] :or {b 2}}] [a b]) :a 1) [1 2], (let [{x :x :or {x 3}} nil] x) 3
        (interleave [1 2] [:a :b]) (1 :a 2 :b), (max 1 ##NaN) ##NaN, (fault (eval '(core/%define 100000 1 0))) :undefined
        (loop [v (vec (range 200000))] (cond (empty? v) :done (seq v) (recur (pop v)))) :done)

;; Macros.
(defmacro unless [test & body] `(if ~test nil (do ~@body)))
(defmacro swap [a b] `(let [t# ~a] [~b t#]))
(defmacro def-twice [name] `(defmacro ~name [x#] `(* 2 ~x#)))
(def-twice twice)
(expect (unless false 1 2) 2, (let [t 1] (swap t 2)) [2 1], (twice 4) 8
        (macroexpand-1 '(unless a b)) (if a nil (do b)), (macroexpand-1 '(f x)) (f x)
        (let [x 1 xs [2 3]] `(a ~x ~@xs [~x] {:k ~x})) (a 1 2 3 [1] {:k 1})
        (= (gensym) (gensym)) false, (eval '(+ 1 2)) 3, (eval (read-string "(let [a [1]] a)")) [1]
        (let [first 1 seq 2 when 3] (doseq [x [1]] x) (+ first seq when)) 6
        (fault (eval '(if))) :syntax-error, (fault (eval '(loop [a 1] (inc (recur 2))))) :syntax-error)

;; Definitions: a file's own hide the prelude's, and code follows the latest.
(defn uses-own [] (interpose 1 2))
(defn interpose [a b] :own)
(def limit 1)
(defn small [] limit)
(defn caller [] (list (small)))
(expect (uses-own) :own, (join "-" [1 2]) "1-2", (caller) (1))
(def limit 2.5)
(expect (caller) (2.5))
(defn small [] "text")
(expect (caller) ("text"))
(def counter 0)
(defn bump [] (def counter (inc counter)) counter)
(expect (do (bump) (bump)) 2, counter 2)
(def table (long-array 2))
(defn width [] (alength table))
(expect (width) 2)
(def table (double-array 3))
(expect (width) 3)

(done)
