(load "check.lisp")

;; Tail calls: of itself, of another, of what is not known, through `apply`, and with results that are held differently.
(defn down [n] (if (zero? n) :done (down (dec n))))
(defn ping [n] (if (zero? n) 0 (pong (dec n) 1.5)))
(defn pong [n x] (cond (zero? n) x :else (let [m (dec n)] (when (>= m 0) (ping m)))))
(defn bounce [f n] (if (zero? n) true (f f (dec n))))
(defn spread [n & more] (if (zero? n) more (apply spread (dec n) more)))
(defn wide [n a b c d e f g] (if (zero? n) [a g] (wider (dec n) b c d e f g a 0)))
(defn wider [n a b c d e f g h] ((hide wide) n a b c d e f g))
(defn continued [n k] (if (zero? n) (k 0) (continued (dec n) (fn [sum] (k (+ sum 1))))))
(expect (down 10000000) :done, (ping 20000001) 1.5, (bounce (hide bounce) 20000000) true, (spread 10000000 1 2) (1 2)
        (wide 7000000 1 2 3 4 5 6 7) [1 7], (continued 3000000 identity) 3000000)

;; Deep recursion works, and endless recursion is an error, again and again.
(defn depth [n] (if (zero? n) 0 (inc (depth (dec n)))))
(defn endless [n] (inc (endless (inc n))))
(defn through [x] (first (map through [x])))
(defn nest [n] (loop [x () n n] (if (zero? n) x (recur (list x) (dec n)))))
(expect (depth 1000000) 1000000, (fault (endless 0)) :stack-overflow, (fault (through 0)) :stack-overflow
        (fault (= (nest 5000000) (nest 5000000))) :stack-overflow, (fault ((fn again [] (unwind-protect (again) 1)))) :stack-overflow)

;; A function that gets hot is right for the types that it has not seen, too.
(defn twice [x] (let [sum (+ x x)] (dotimes [_ 2] (hide (list sum sum sum sum sum sum sum sum sum sum sum sum sum sum sum sum sum))) sum))
(expect (reduce + (map twice (range 20000))) 399980000, (map twice [1.5 100000000000000000 1]) (3.0 200000000000000000 2)
        (fault (twice (hide nil))) :type-error)

;; So is one that has no room for a further instance.
(defn same [a b] (dotimes [_ 2] (hide (list a b a b a b a b a b a b a b a b a b a b a b a b))) (= a b))
(expect [(same 1.0 1.0) (same 1.0 true) (same true 1.0) (same true true) (same 1 1.0) (same 1.0 1) (same 1 true) (same true 1)]
        [true false false true false false false false]
        (dotimes [i 6000] (same (hide i) (hide 2))) nil)

;; Rule: an array outlives collections, though it is reached only by an index with a large offset.
(defn churn [] (dotimes [_ 40] (hide (byte-array 160000))))
(defn far [^bytes a offset]
  (loop [i (- offset) sum 0] (if (< (+ i offset) 20) (do (churn) (recur (inc i) (+ sum (aget a (unchecked-add i offset))))) sum)))
(expect (far (byte-array (repeat 160000 1)) (long (hide 1000000000))) 20)

;; Handlers run before unwinding, and restarts choose where to go on.
(defn parse [text] (or (parse-long text) (restart-case (error {:type :bad :text text}) (:use [value] value) (:skip [] nil))))
(def log (atom []))
(defn logged [x] (swap! log conj x) x)
(expect (handler-bind [:bad (fn [c] (invoke-restart :use (count (:text c))))] (map parse ["1" "xyz"])) (1 3)
        (handler-bind [:error (fn [c] (invoke-restart (second (restarts))))] (parse "x")) nil
        (handler-case (parse "x") (:other [c] 1) (:bad [c] (:text c))) "x"
        (handler-case (error "no" 1) (:error [c] c)) {:type :error :message "no 1"}
        (handler-case (signal {:type :note}) (:error [c] :error)) nil, (handler-case (signal {:type :note}) (:note [c] 1)) 1
        (handler-case (handler-bind [:error (fn [c] (error "again"))] (quot 1 0)) (:error [c] (:message c))) "again"
        (handler-case (handler-case (error "a") (:error [c] (error "b"))) (:error [c] (:message c))) "b"
        (fault (invoke-restart :none)) :control-error, (fault (assert (= 1 2))) :assertion, (restarts) ()
        (handler-case (handler-bind [:error (fn [c] (logged :declined))] (unwind-protect (error "x") (logged :cleaned)))
          (:error [c] (logged :handled) @log))
        [:declined :cleaned :handled]
        (unwind-protect 1 2) 1)

(done)
