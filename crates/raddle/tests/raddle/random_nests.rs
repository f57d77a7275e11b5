//! Random loops and nests, through the passes that rebuild loops, against gcc.
//!
//! Each kernel runs for many lengths, and on arrays that overlap in many ways. All arithmetic on elements is unsigned.

use fastrand::Rng;

use crate::Shell;

const KERNELS: usize = 70;
const PASSES: [&str; 8] = [
    "loop-versioning-licm",
    "loop-predication",
    "loop-load-elim",
    "loop-distribute",
    "loop-fusion",
    "loop-interchange",
    "loop-unroll-and-jam",
    "loop-reroll",
];
const CANONICAL: &str = "sroa,instcombine,simplifycfg,loop-rotate,early-cse,instcombine,jump-threading,correlated-propagation,\
    simplifycfg,loop-unswitch,indvars,instcombine,dce,simplifycfg";
const PRELUDE: &str = "#include <setjmp.h>\n#include <stdio.h>
static unsigned hash, state = 1, memory[3000], g[1000], h[1000];
static jmp_buf out;
#define EACH(array, work) for (unsigned *p = array; p < array + sizeof array / 4; p++) work
#define ALL(work) EACH(memory, work); EACH(g, work); EACH(h, work)
static void run(const char *name, void kernel(unsigned *, unsigned *, long, long)) {
    for (volatile int turn = 0; turn < 60; turn++) {
        ALL(*p = state = state * 69069 + 1);
        if (!setjmp(out)) kernel(memory + 500, memory + (turn % 3 ? 1500 : 490 + turn / 3), turn % 19, turn % 13 + turn / 40 * 6);
        ALL(hash = hash * 31 + *p);
    }
    printf(\"%s %x\\n\", name, hash), hash = 0;
}
";

struct Writer(Rng);

impl Writer {
    fn pick(&mut self, words: &'static str) -> &'static str {
        self.0.choice(Vec::from_iter(words.split(' '))).unwrap()
    }

    fn element(&mut self, indices: &'static str) -> String {
        format!(
            "{}[{}{}]",
            self.pick("a b (g+99) (g+99) (h+99) (h+99)"),
            self.pick(indices),
            self.pick("+0 +0 +0 +0 +1 -1 +2")
        )
    }

    fn statements(&mut self, indices: &'static str) -> String {
        let count = self.0.usize(1..=2);
        let statement = |_| {
            let [target, left, right] = [(); 3].map(|()| self.element(indices));
            let right = if self.0.bool() { &right } else { self.pick("i 3 s") };
            format!(
                "{} {} {left} {} {right}; ",
                if self.0.u8(..8) == 0 { "s" } else { &target },
                self.pick("= += ^="),
                self.pick("+ * -")
            )
        };
        (0..count).map(statement).collect()
    }

    fn body(&mut self) -> String {
        let head = self.pick("i=0;i<n;i++ i=0;i<n;i++ i=n;i>0;i-- i=0;i<40;i++");
        match self.0.u8(..7) {
            0 => format!("for ({head}) {{ {} }}", self.statements("i i 0 2*i")),
            1 => format!("for ({head}) {{ {}{} }}", self.statements("i"), self.statements("i")),
            2 => format!("for ({head}) {{ {} }} for ({head}) {{ {} }}", self.statements("i"), self.statements("i")),
            3 => {
                let check = self.pick("i>=m i+2>m i==m (size_t)(i-1)>m i<m-9");
                format!("for ({head}) {{ {} if ({check}) longjmp(out, 1); }}", self.statements("i"))
            }
            4 => {
                let (run, factor) = (self.statements("i"), self.0.usize(2..=4));
                let mut runs = Vec::from_iter((0..factor).map(|copy| run.replace('i', &format!("(i+{copy})"))));
                runs.swap(0, usize::from(self.0.u8(..6) == 0));
                format!(
                    "for (i = 0; i < n; i += {}) {{ {} }}",
                    factor + usize::from(self.0.u8(..6) == 0),
                    runs.concat()
                )
            }
            _ => {
                let (own, other) = (self.pick("j*16+i j*m+i i*16+j i+j i j"), self.pick("j*16+i i*16+j i j j"));
                let (target, source, bound) = (self.pick("g g g a"), self.pick("h h h g b"), self.pick("m 12 20"));
                let (inner, below) = match self.0.u8(..3) {
                    0 => (
                        format!("s += {source}[{other}] * h[i * 16 + j]"),
                        format!("{target}[{}] = s; s = 0;", self.pick("i i 0")),
                    ),
                    _ => (
                        format!(
                            "{target}[{own}] = {target}[{own}{}] * 3 + {source}[{other}] + i",
                            self.pick("+0 +0 +0 +1")
                        ),
                        String::new(),
                    ),
                };
                format!("if (m > 0) for ({head}) {{ for (j = 0; j < {bound}; j++) {inner}; {below} }}")
            }
        }
    }
}

#[test]
fn rebuilt_loops_compute_what_gcc_does() {
    let seeds = std::env::var("RADDLE_NEST_SEEDS").map_or(3, |count| count.parse().unwrap());
    let mut remarks = String::new();
    for seed in 0..seeds {
        let mut writer = Writer(Rng::with_seed(seed));
        let kernels = Vec::from_iter((0..KERNELS).map(|number| {
            let (ty, body) = (writer.pick("long int"), writer.body());
            format!("void k{number}(unsigned *a, unsigned *b, long N, long M) {{ {ty} i, j, n = N, m = M; unsigned s = 0; {body} *h += s; }}\n")
        }));
        let calls = String::from_iter((0..KERNELS).map(|number| format!("run(\"{number}\", k{number});\n")));
        let shell = Shell::with(&[("t.c", &format!("{PRELUDE}{}int main(void) {{\n{calls}}}\n", kernels.concat()))]);
        let (expected, mut passes) = (shell.run("gcc -w -O1 t.c && ./a.out"), PASSES);
        writer.0.shuffle(&mut passes);
        for passes in PASSES.map(String::from).into_iter().chain([passes.join(",simplifycfg,")]) {
            let found = shell.run(&format!("raddle run -w -fverify-each -fpasses={CANONICAL},{passes} t.c"));
            for ((found, expected), kernel) in found.lines().zip(expected.lines()).zip(&kernels) {
                assert_eq!(found, expected, "seed {seed}, {passes}: {kernel}");
            }
            assert_eq!(found.len(), expected.len());
            remarks += &shell.run(&format!(
                "raddle opt -w --remarks={} --passes={CANONICAL},{passes} t.c 2>&1 -o t.ll",
                PASSES.join(",")
            ));
        }
    }
    for pass in PASSES {
        assert!(remarks.contains(&format!("[{pass}]")), "`{pass}` has changed nothing");
    }
}
