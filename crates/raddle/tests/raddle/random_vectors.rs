//! Random loops and straight code on arrays, through the vectorizers, against gcc.
//!
//! Each kernel runs for many lengths, and on arrays that overlap in many ways. No program overflows a signed integer.

use fastrand::Rng;

use crate::Shell;

const KERNELS: usize = 40;
/// Each element type, with how it is read as an `int` of at most 16 bits.
const TYPES: [(&str, &str); 9] = [
    ("unsigned char", "@"),
    ("unsigned char", "@"),
    ("signed char", "@"),
    ("short", "@"),
    ("unsigned short", "@"),
    ("int", "(@ >> 17)"),
    ("unsigned long", "(short)@"),
    ("float", "(int)@"),
    ("double", "(int)@"),
];
const PRELUDE: &str = "#include <stdio.h>\n#include <stdlib.h>
static unsigned long hash, state = 1;
#define FILL(array) for (int i = 0; i < 400; i++) state = state * 6364136223846793005 + 1, \
    array[i] = (typeof(*array))0.5 ? (typeof(*array))((int)(state >> 54) - 512) / 4 : (typeof(*array))(state >> 9)
#define HASH(array) for (int i = 0; i < (int)sizeof array; i++) hash = hash * 31 + ((unsigned char *)array)[i]
";

struct Writer {
    random: Rng,
    /// Those of the arrays `a`, `b` and `c`.
    types: [usize; 3],
}

impl Writer {
    fn pick(&mut self, words: &'static str) -> &'static str {
        self.random.choice(Vec::from_iter(words.split(' '))).unwrap()
    }

    /// An element, and its type.
    fn element(&mut self) -> (String, usize) {
        let (array, offset) = (self.random.usize(..3), self.pick("+0 +0 +0 +0 +0 +1 -1 +9"));
        let index = if self.random.u8(..8) == 0 { self.pick("3 i*2 i*3") } else { "i" };
        (format!("{}[{index}{offset}]", ["a", "b", "c"][array]), self.types[array])
    }

    /// An `int` of at most 17 bits.
    fn integer(&mut self, depth: u32) -> String {
        let (element, ty) = self.element();
        if depth == 0 {
            let other = self.pick("k 1 7 200 -3 (int)i");
            return if self.random.u8(..4) == 0 { format!("({other})") } else { TYPES[ty].1.replace('@', &element) };
        }
        let (a, b, narrow) =
            (self.integer(depth - 1), self.integer(depth / 2), self.pick("short char uint8_t uint16_t"));
        let narrow = narrow.replace("uint8_t", "unsigned char").replace("uint16_t", "unsigned short");
        match self.random.u8(..12) {
            0..3 => format!("({narrow})({a} {} {b})", self.pick("+ - & | ^")),
            3 => format!("(({a} {} {b}) >> {})", self.pick("+ -"), self.pick("1 3")),
            4 => format!("(({a} * (unsigned char){b}) >> {})", self.pick("8 9 17")),
            5 => format!("({narrow})((unsigned){a} {} {})", self.pick("<< >> *"), self.pick("1 5 9 20")),
            6 => format!("(({narrow}){a} / {})", self.pick("3 9 255")),
            7 => format!("({a} {} {b} ? {a} : {b})", self.pick("< >")),
            8 => format!("abs({a})"),
            9 => self.test(depth - 1),
            _ => format!("({} ? {a} : {b})", self.test(depth - 1)),
        }
    }

    fn float(&mut self, depth: u32) -> String {
        let (element, ty) = self.element();
        if depth == 0 {
            return if ty >= 7 { element } else { format!("(float){}", self.integer(0)) };
        }
        let (a, b) = (self.float(depth - 1), self.float(depth / 2));
        match self.random.u8(..6) {
            0 => format!("({a} {} {b} ? {a} : {b})", self.pick("< >")),
            1 => format!("(-{a} / {})", self.pick("3.0f 0.7")),
            _ => format!("({a} {} {b})", self.pick("+ - *")),
        }
    }

    fn test(&mut self, depth: u32) -> String {
        let relation = self.pick("< <= > >= == !=");
        match self.random.u8(..6) {
            0 => format!("({} {relation} {})", self.float(depth), self.float(0)),
            1 => format!("((unsigned){} {relation} {})", self.integer(depth), self.integer(0)),
            2 if depth > 0 => format!("({} {} {})", self.test(depth - 1), self.pick("&& || &"), self.test(0)),
            _ => format!("({} {relation} {})", self.integer(depth), self.integer(0)),
        }
    }

    fn statement(&mut self) -> String {
        let (depth, array) = (self.random.u32(..3), self.random.usize(..3));
        let target = format!("{}[i{}]", ["a", "b", "c"][array], self.pick("+0 +0 +1"));
        match (self.random.u8(..10), self.types[array] >= 7) {
            (0, _) => format!("s {}= {};", self.pick("+ - ^ | *"), self.integer(depth)),
            (1, _) => format!("if ({}) s += {};", self.test(1), self.integer(0)),
            (2, _) => format!("{{ int x = {}; if (x {} m) m = x; }}", self.integer(depth), self.pick("< >")),
            (3, false) => format!("{target} = {};", self.pick("0 -1 k")),
            (_, false) => format!("{target} = {};", self.integer(depth)),
            (_, true) => format!(
                "{{ typeof(+{target}) x = {}; {target} = x > 99 ? 99 : x > -99 ? x : -99; }}",
                self.float(depth)
            ),
        }
    }

    /// The function, and the code that calls it.
    fn kernel(&mut self, number: usize) -> (String, String) {
        let first = self.random.usize(..TYPES.len());
        self.types = [(); 3].map(|()| if self.random.bool() { first } else { self.random.usize(..TYPES.len()) });
        let [a, b, c] = self.types.map(|ty| TYPES[ty].0);
        let body = String::from_iter((0..self.random.usize(1..4)).map(|_| self.statement()));
        let (counter, start) = (self.pick("int long unsigned"), self.pick("1 2"));
        let body = match self.random.u8(..5) {
            0 => {
                String::from_iter((1..=self.random.usize(2..9)).map(|at| body.replace("[i", &format!("[{at}")) + "\n"))
            }
            _ => format!("for (i = {start}; i < n; i++) {{ {body} }}"),
        };
        let function = format!(
            "__attribute__((noinline)) void k{number}({a} *a, {b} *b, {c} *c, {counter} n, signed char k) {{
            unsigned s = 5; int m = k; {counter} i = 1;\n{body}\nhash += s + 3 * m{}; }}\n",
            self.pick("*1 *1 +i"),
        );
        let [near_b, near_c] = [(b, "b"), (c, "c")].map(|(ty, own)| if ty == a { "a" } else { own });
        let call = format!(
            "{{ static {a} a[400]; static {b} b[400]; static {c} c[400]; for (int n = 0; n < 99; n += 1 + n / 8) {{
            FILL(a); FILL(b); FILL(c);
            k{number}(a + 40, (n % 3 ? b : {near_b}) + 36 + n % 11, (n % 4 ? c : {near_c}) + 5 + n % 70, n, state >> 40);
            HASH(a); HASH(b); HASH(c); }} printf(\"k{number} %lx\\n\", hash); hash = 0; }}\n"
        );
        (function, call)
    }
}

#[test]
fn vectorized_code_computes_what_gcc_does() {
    let seeds = std::env::var("RADDLE_VECTOR_SEEDS").map_or(2, |count| count.parse().unwrap());
    let mut vectorized = 0;
    for seed in 0..seeds {
        let mut writer = Writer { random: Rng::with_seed(seed), types: [0; 3] };
        let (functions, calls): (String, String) = (0..KERNELS).map(|number| writer.kernel(number)).unzip();
        let shell = Shell::with(&[("t.c", &format!("{PRELUDE}{functions}int main(void) {{\n{calls}}}\n"))]);
        let expected = shell.run("gcc -w t.c && ./a.out");
        let straight = "'-fpasses=host<O2>,function(slp-vectorizer,vector-combine)'";
        for options in ["", "-march=native", straight, &format!("-march=native {straight}")] {
            let found = shell.run(&format!("raddle run -w -O3 -fverify-each {options} t.c"));
            if let Some((wrong, _)) = found.lines().zip(expected.lines()).find(|(found, expected)| found != expected) {
                let name = format!(" {}(", wrong.split(' ').next().unwrap());
                panic!(
                    "seed {seed}, {options}: {}",
                    functions.split("__attribute__").find(|it| it.contains(&name)).unwrap()
                );
            }
            assert_eq!(found.len(), expected.len());
        }
        let ir = shell.run("raddle cc -w -O3 -march=haswell -S -emit-llvm t.c -o -");
        vectorized += ir.split("define ").filter(|text| text.contains(" x i") || text.contains(" x float>")).count();
    }
    assert!(5 * vectorized > seeds as usize * KERNELS, "only {vectorized} kernels have vectors");
}
