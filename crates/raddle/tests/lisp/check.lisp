;; What the other files here check themselves with. Each prints only what fails, and then how many checks it has made.

(def checks (atom 0))

(defn report [form found wanted]
  (swap! checks inc)
  (when-not (= (pr-str found) (pr-str wanted))
    (println "FAILED:" (pr-str form) "gives" (pr-str found) "and not" (pr-str wanted))))

;; Pairs of a form and what it must print as.
(defmacro expect [& pairs]
  `(do ~@(map (fn [[form wanted]] `(report '~form ~form '~wanted)) (partition 2 pairs))))

;; The type of the error that a form signals.
(defmacro fault [form] `(handler-case (do ~form :none) (:error [c#] (:type c#))))

;; The same value, of a type that the compiler cannot know.
(defn hide [x] @(atom x))

(defn done [] (println @checks "checks"))
