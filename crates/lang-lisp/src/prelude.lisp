;; The part of the language that is written in itself. Each definition is parsed when a program first names it.
;; A function that has the name of a primitive takes the calls that the primitive does not.

;;; What macros stand on. These use no macro themselves.

(defn list [& items] (if items items ()))
(defn next [items] (seq (rest items)))
(defn second [items] (first (rest items)))
(defn nil? [x] (= x nil))
(defn some? [x] (not (= x nil)))
(defn empty? [items] (if (seq items) false true))
(defn nthnext [items n] (if (> n 0) (nthnext (rest items) (- n 1)) (seq items)))

(defmacro when [test & body] `(if ~test (do ~@body)))
(defmacro when-not [test & body] `(if ~test nil (do ~@body)))
(defmacro if-not [test yes & no] `(if (not ~test) ~yes ~@no))
(defmacro and [& forms]
  (if (next forms) `(let [x# ~(first forms)] (if x# (and ~@(rest forms)) x#)) (if forms (first forms) true)))
(defmacro or [& forms]
  (if (next forms) `(let [x# ~(first forms)] (if x# x# (or ~@(rest forms)))) (first forms)))
(defmacro cond [& clauses]
  (if (next clauses)
    `(if ~(first clauses) ~(second clauses) (cond ~@(rest (rest clauses))))
    (if clauses (%error {:type :syntax-error :message "the last test of this `cond` has no result"}))))
(defmacro comment [& forms] nil)
(defmacro declare [& names] nil)
(defmacro if-let [binding yes & no] `(let [x# ~(nth binding 1)] (if x# (let [~(nth binding 0) x#] ~yes) ~@no)))
(defmacro when-let [binding & body] `(if-let ~binding (do ~@body)))
(defmacro while [test & body] `(loop [] (if ~test (do ~@body (recur)))))
(defmacro dotimes [binding & body]
  (let [name (nth binding 0)]
    `(let [end# (long ~(nth binding 1))] (loop [i# 0] (if (< i# end#) (let [~name i#] ~@body (recur (+ i# 1))))))))
(defmacro doseq [bindings & body] (%nested (seq bindings) `(do ~@body)))
(defmacro for [bindings body]
  (let [results (gensym "results")]
    `(let [~results (transient [])]
       ~(%nested (seq bindings) `(conj! ~results ~body))
       (rest (cons nil (persistent! ~results))))))
(defn %nested [bindings body]
  (if bindings
    (let [name (first bindings) value (second bindings) inner (%nested (nthnext bindings 2) body)]
      (if (= name :when) `(if ~value ~inner)
        (if (= name :let) `(let ~value ~inner)
          `(loop [items# (seq ~value)] (if items# (let [~name (first items#)] ~inner (recur (next items#))))))))
    body))
(defmacro case [value & clauses] (let [x (gensym "x")] `(let [~x ~value] ~(%cases x clauses))))
(defn %cases [x clauses]
  (if (next clauses)
    (let [key (first clauses)]
      `(if ~(if (cons? key) `(or ~@(map (fn [key] `(= ~x '~key)) key)) `(= ~x '~key))
         ~(second clauses)
         ~(%cases x (nthnext clauses 2))))
    (if clauses (first clauses) `(error "no case matches" (pr-str ~x)))))
(defmacro -> [x & steps]
  (reduce (fn [x step] (if (cons? step) `(~(first step) ~x ~@(rest step)) (list step x))) x steps))
(defmacro ->> [x & steps] (reduce (fn [x step] (if (cons? step) `(~@step ~x) (list step x))) x steps))
(defmacro assert [test] `(if ~test nil (error {:type :assertion :message ~(str "this does not hold: " (pr-str test))})))
(defmacro time [form]
  `(let [start# (nano-time) result# ~form] (println "Elapsed:" (/ (- (nano-time) start#) 1e6) "ms") result#))
(defn macroexpand [form] (let [once (macroexpand-1 form)] (if (identical? once form) form (macroexpand once))))

;;; Conditions

(defn error [what & more]
  (%error (if (map? what)
            (merge {:type :error} what)
            {:type :error :message (%print-str (cons what more))})))
(defn invoke-restart [name & arguments] (%invoke-restart name arguments))
(defmacro handler-bind [handlers & body] `(%handler-bind ~handlers (fn [] ~@body)))
(defmacro handler-case [form & clauses] `(%handler-case ~(%clauses clauses) (fn [] ~form)))
(defmacro restart-case [form & clauses] `(%restart-case ~(%clauses clauses) (fn [] ~form)))
(defn %clauses [clauses] (vec (mapcat (fn [clause] (list (first clause) `(fn ~@(rest clause)))) clauses)))
(defmacro unwind-protect [form & cleanup] `(%protect (fn [] ~form) (fn [] ~@cleanup)))

;;; Numbers

(defn + ([] 0) ([a] (* 1 a)) ([a b] (+ a b)) ([a b & more] (reduce + (+ a b) more)))
(defn - ([a] (* -1 a)) ([a b] (- a b)) ([a b & more] (reduce - (- a b) more)))
(defn * ([] 1) ([a] (* 1 a)) ([a b] (* a b)) ([a b & more] (reduce * (* a b) more)))
(defn / ([a] (/ 1 a)) ([a b] (/ a b)) ([a b & more] (reduce / (/ a b) more)))
(defn bit-and ([a b] (bit-and a b)) ([a b & more] (reduce bit-and (bit-and a b) more)))
(defn bit-or ([a b] (bit-or a b)) ([a b & more] (reduce bit-or (bit-or a b) more)))
(defn bit-xor ([a b] (bit-xor a b)) ([a b & more] (reduce bit-xor (bit-xor a b) more)))
(defn bit-not [a] (bit-xor a -1))
(defn bit-test [a n] (= 1 (bit-and (bit-shift-right a n) 1)))
(defn %chain [holds? a more]
  (if (seq more) (if (holds? a (first more)) (%chain holds? (first more) (rest more)) false) true))
(defn < ([a b] (< a b)) ([a b c] (if (< a b) (< b c) false)) ([a & more] (%chain < a more)))
(defn <= ([a b] (<= a b)) ([a b c] (if (<= a b) (<= b c) false)) ([a & more] (%chain <= a more)))
(defn > ([a b] (> a b)) ([a b c] (if (> a b) (> b c) false)) ([a & more] (%chain > a more)))
(defn >= ([a b] (>= a b)) ([a b c] (if (>= a b) (>= b c) false)) ([a & more] (%chain >= a more)))
(defn == ([a b] (== a b)) ([a & more] (%chain == a more)))
(defn = ([a b] (= a b)) ([a & more] (%chain = a more)))
(defn not= ([a b] (not (= a b))) ([a & more] (not (%chain = a more))))
(defn inc [a] (+ a 1))
(defn dec [a] (- a 1))
(defn zero? [a] (== a 0))
(defn pos? [a] (> a 0))
(defn neg? [a] (< a 0))
(defn even? [a] (= (bit-and a 1) 0))
(defn odd? [a] (= (bit-and a 1) 1))
(defn min ([a b] (if (< b a) b (if (== b b) a b))) ([a & more] (reduce min a more)))
(defn max ([a b] (if (> b a) b (if (== b b) a b))) ([a & more] (reduce max a more)))
(defn int [a] (long a))
(defn round [a] (long (floor (+ a 0.5))))

;;; Kinds of value

(defn true? [x] (= x true))
(defn false? [x] (= x false))
(defn boolean [x] (not (not x)))
(defn number? [x] (if (float? x) true (int? x)))
(defn list? [x] (if (cons? x) true (identical? x ())))

;;; Functions

(defn identity [x] x)
(defn constantly [x] (fn [& _] x))
(defn complement [f] (fn [& arguments] (not (apply f arguments))))
(defn comp
  ([] identity)
  ([f] f)
  ([f g] (fn ([x] (f (g x))) ([& arguments] (f (apply g arguments)))))
  ([f g & more] (reduce comp (comp f g) more)))
(defn partial [f & given] (fn [& arguments] (apply f (%append given arguments))))
(defn fnil [f default] (fn ([x] (f (if (nil? x) default x))) ([x & more] (apply f (if (nil? x) default x) more))))
(defn apply
  ([f items] (apply f items))
  ([f a items] (apply f (cons a items)))
  ([f a b & more] (apply f (cons a (cons b (%append (butlast more) (last more)))))))
(defn swap!
  ([cell f] (reset! cell (f @cell)))
  ([cell f a] (reset! cell (f @cell a)))
  ([cell f a & more] (reset! cell (apply f @cell a more))))

;;; Sequences. Each result is a whole list: none is lazy.

(defn reduce
  ([f items] (let [items (seq items)] (if items (loop [x (first items) items (next items)]
                                                  (if items (recur (f x (first items)) (next items)) x))
                                        (f))))
  ([f x items]
   (if (vector? items)
     (let [n (count items)] (loop [x x i 0] (if (< i n) (recur (f x (nth items i)) (+ i 1)) x)))
     (loop [x x items (seq items)] (if items (recur (f x (first items)) (next items)) x)))))
(defn map
  ([f items] (loop [done () items (seq items)] (if items (recur (cons (f (first items)) done) (next items)) (reverse done))))
  ([f as bs] (loop [done () as (seq as) bs (seq bs)]
               (if (if as bs) (recur (cons (f (first as) (first bs)) done) (next as) (next bs)) (reverse done))))
  ([f as bs & more] (loop [done () all (map seq (cons as (cons bs more)))]
                      (if (every? identity all) (recur (cons (apply f (map first all)) done) (map next all)) (reverse done)))))
(defn filter [keep? items]
  (loop [done () items (seq items)]
    (if items (recur (if (keep? (first items)) (cons (first items) done) done) (next items)) (reverse done))))
(defn remove [drop? items] (filter (fn [x] (not (drop? x))) items))
(defn keep [f items] (filter some? (map (fn [x] (f x)) items)))
(defn map-indexed [f items] (map (fn [i x] (f i x)) (range (count items)) items))
(defn mapv [f items] (vec (map (fn [x] (f x)) items)))
(defn filterv [keep? items] (vec (filter (fn [x] (keep? x)) items)))
(defn mapcat [f items] (%concat (map (fn [x] (f x)) items)))
(defn concat [& parts] (%concat parts))
(defn %concat [parts] (loop [all () parts (seq (reverse parts))] (if parts (recur (%append (first parts) all) (next parts)) all)))
(defn range
  ([end] (range 0 end 1))
  ([start end] (range start end 1))
  ([start end step]
   (if (== step 0) (error "the step of a range cannot be zero"))
   (loop [done () x start] (if (if (> step 0) (< x end) (> x end)) (recur (cons x done) (+ x step)) (reverse done)))))
(defn repeat [n x] (loop [done () n n] (if (> n 0) (recur (cons x done) (- n 1)) done)))
(defn take [n items]
  (loop [done () n n items (seq items)]
    (if (if (> n 0) items) (recur (cons (first items) done) (- n 1) (next items)) (reverse done))))
(defn drop [n items] (if (if (> n 0) (seq items)) (drop (- n 1) (rest items)) (rest (cons nil items))))
(defn take-while [keep? items]
  (loop [done () items (seq items)]
    (if (if items (keep? (first items))) (recur (cons (first items) done) (next items)) (reverse done))))
(defn drop-while [drop? items]
  (loop [items (seq items)] (if items (if (drop? (first items)) (recur (next items)) items) ())))
(defn last [items] (if (vector? items) (peek items) (loop [items (seq items)] (if (next items) (recur (next items)) (first items)))))
(defn butlast [items] (seq (reverse (rest (reverse items)))))
(defn some [f items] (loop [items (seq items)] (if items (let [x (f (first items))] (if x x (recur (next items)))))))
(defn every? [holds? items] (loop [items (seq items)] (if items (if (holds? (first items)) (recur (next items)) false) true)))
(defn partition
  ([n items] (partition n n items))
  ([n step items]
   (if (< (min n step) 1) (error "the size and the step of a partition must be positive"))
   (loop [done () items (seq items)]
     (let [part (take n items)] (if (= (count part) n) (recur (cons part done) (drop step items)) (reverse done))))))
(defn interpose [between items] (rest (mapcat (fn [x] (list between x)) items)))
(defn interleave [as bs & more] (%concat (apply map list as bs more)))
(defn flatten [x] (if (if (list? x) true (vector? x)) (mapcat flatten x) (list x)))
(defn distinct [items]
  (let [seen (transient {})] (filter (fn [x] (if (contains? seen x) false (assoc! seen x true))) items)))
(defn sort
  ([items] (sort compare items))
  ([order items]
   (let [n (count items)]
     (if (< n 2) (rest (cons nil items))
       (%merge order (sort order (take (quot n 2) items)) (sort order (drop (quot n 2) items)))))))
(defn %merge [order as bs]
  (loop [done () as (seq as) bs (seq bs)]
    (if (if as bs)
      (let [answer (order (first bs) (first as))]
        (if (if (number? answer) (< answer 0) answer)
          (recur (cons (first bs) done) as (next bs))
          (recur (cons (first as) done) (next as) bs)))
      (%append (reverse done) (if as as bs)))))
(defn sort-by
  ([f items] (sort-by f compare items))
  ([f order items] (sort (fn [a b] (order (f a) (f b))) items)))

;;; Vectors and maps

(defn vector [& items] (vec items))
(defn hash-map [& pairs] (%map pairs))
(defn %as-map [x] (if (cons? x) (%map x) x))
(defn conj ([] []) ([to] to) ([to x] (conj to x)) ([to x & more] (reduce conj (conj to x) more)))
(defn assoc
  ([to key value] (assoc to key value))
  ([to key value next-key next-value & more] (apply assoc (assoc to key value) next-key next-value more)))
(defn dissoc ([from key] (dissoc from key)) ([from & keys] (reduce dissoc from keys)))
(defn peek [items] (if (vector? items) (nth items (- (count items) 1) nil) (first items)))
(defn subvec
  ([items start] (subvec items start (count items)))
  ([items start end] (mapv (fn [i] (nth items i)) (range start end))))
(defn into [to items]
  (if (if (vector? to) true (map? to)) (persistent! (reduce conj! (transient to) items)) (reduce conj to items)))
(defn keys [table] (seq (map first table)))
(defn vals [table] (seq (map (fn [pair] (nth pair 1)) table)))
(defn reduce-kv [f x table] (reduce (fn [x pair] (f x (nth pair 0) (nth pair 1))) x table))
(defn merge [& tables] (reduce (fn [all table] (if all (conj all table) table)) nil tables))
(defn zipmap [keys values] (into {} (map (fn [key value] [key value]) keys values)))
(defn select-keys [table keys]
  (reduce (fn [some key] (if (contains? table key) (assoc some key (get table key)) some)) {} keys))
(defn update
  ([table key f] (assoc table key (f (get table key))))
  ([table key f a] (assoc table key (f (get table key) a)))
  ([table key f a & more] (assoc table key (apply f (get table key) a more))))
(defn get-in
  ([table path] (reduce get table path))
  ([table path default]
   (if (seq path) (if (contains? table (first path)) (get-in (get table (first path)) (rest path) default) default) table)))
(defn assoc-in [table path value]
  (assoc table (first path) (if (next path) (assoc-in (get table (first path)) (rest path) value) value)))
(defn update-in [table path f & more] (assoc-in table path (apply f (get-in table path) more)))
(defn frequencies [items] (persistent! (reduce (fn [all x] (assoc! all x (+ (get all x 0) 1))) (transient {}) items)))
(defn group-by [f items]
  (persistent! (reduce (fn [all x] (let [key (f x)] (assoc! all key (conj (get all key []) x)))) (transient {}) items)))

;;; Text

(defn str [& parts] (%str parts))
(defn join ([items] (%str (seq items))) ([between items] (%str (interpose between items))))
(defn pr-str [& parts] (%pr-str parts))
(defn print [& parts] (%write (%print-str parts) false))
(defn println [& parts] (%write (%print-str parts) true))
(defn pr [& parts] (%write (%pr-str parts) false))
(defn prn [& parts] (%write (%pr-str parts) true))
(defn command-line-arguments [] (%arguments))
