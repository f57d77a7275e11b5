//! `-fsanitize`. Each seeded bug is a statement that is right for one value of `n`, and wrong for the next.

use crate::Shell;

const INDEX: &str = "the index is out";
const OBJECT: &str = "out of its object's bounds";
const NULL: &str = "the pointer is null";
const OVERFLOW: &str = "signed integer overflow";

/// The sanitizer, the statement, the last good `n`, and what one more makes it say.
const BUGS: &[(&str, &str, i32, &str)] = &[
    ("bounds", "int a[4] = {0}; r = a[n];", 3, INDEX),
    ("bounds", "global[n] = 1;", 7, INDEX),
    ("bounds", "global[3 - n] = 1;", 3, INDEX),
    ("bounds", "static int m[3][5]; r = m[0][n];", 4, INDEX),
    ("bounds", "static int m[3][5]; r = m[n][0];", 2, INDEX),
    ("bounds", "static struct { char name[6]; int after; } s; s.name[n] = 1;", 5, INDEX),
    ("bounds", "static struct { int m[3][5], after[9]; } s; r = *s.m[n];", 2, INDEX),
    ("bounds", "static int m[3][5]; r = m[n] - m[0];", 3, INDEX),
    ("bounds", "int v[one + 2]; v[n] = 1; r = v[n];", 2, INDEX),
    ("bounds", "r = &global[n] - global;", 8, INDEX),
    ("bounds", "for (int i = 0; i <= n; i++) global[i] = i;", 7, INDEX),
    ("bounds", "r = \"abc\"[n];", 3, INDEX),
    ("bounds", "int *p = global + 2; r = *(p + n);", 5, OBJECT),
    ("bounds", "char a[9]; for (char *p = a; n--;) *p++ = 1; r = a[0];", 9, OBJECT),
    ("bounds", "short *p = malloc(one * 10); p[n] = 1;", 4, OBJECT),
    ("bounds", "int *p = calloc(3, 4); r = p[n];", 2, OBJECT),
    ("bounds", "char a[8]; memcpy(a, global, n); r = a[0];", 8, OBJECT),
    ("bounds", "memset(global + 1, 0, n);", 28, OBJECT),
    ("null", "int *p = n ? none : global; r = *p;", 0, NULL),
    ("null", "struct { int a[2000], b; } *p = n ? none : calloc(1, 9000); p->b = 1;", 0, NULL),
    ("null", "int (*f)(int) = n ? none : abs; r = f(1);", 0, NULL),
    ("null", "struct pair { long a, b; } x, *p = n ? none : global; x = *p; r = x.a;", 0, NULL),
    ("null", "if (n) *(volatile int *)0 = 1;", 0, NULL),
    ("integer", "r = INT_MAX - 1 + n;", 1, OVERFLOW),
    ("integer", "int big = INT_MAX - one; r = big + n;", 1, OVERFLOW),
    ("integer", "r = -n + INT_MIN;", 0, OVERFLOW),
    ("integer", "r = n - 1 - INT_MIN;", 0, OVERFLOW),
    ("integer", "long low = LONG_MIN + one; r = low - n;", 1, OVERFLOW),
    ("integer", "r = n * n;", 46340, OVERFLOW),
    ("integer", "r = (LONG_MAX / 5 * one) * n;", 5, OVERFLOW),
    ("integer", "int i = INT_MAX - 3; while (n--) i++; r = i;", 3, OVERFLOW),
    ("integer", "int i = -INT_MAX - n; r = -i;", 0, OVERFLOW),
    ("integer", "r = (-INT_MAX - n) / -one;", 0, OVERFLOW),
    ("integer", "r = 7 / (1 - n);", 0, "division by zero"),
    ("integer", "r = 7u % (1 - n);", 0, "division by zero"),
    ("integer", "r = 1u << n;", 31, "the count of the shift"),
    ("integer", "r = 8L >> (2 - n);", 2, "the count of the shift"),
    ("integer", "r = 1u << ((long)n << 32);", 0, "the count of the shift"),
    ("integer", "long wide = (long)n << 32; one <<= wide;", 0, "the count of the shift"),
    ("integer", "r = 3 << n;", 29, "the shifted value"),
];
const PRELUDE: &str = "#include <limits.h>\n#include <stdlib.h>\n#include <string.h>
int global[8], one = 1; void *none; volatile long r;
int main(int count, char **words) { int n = atoi(words[2]); switch (atoi(words[1])) {\n";

#[test]
fn each_seeded_bug_is_caught_at_its_line_and_no_sooner() {
    let cases = String::from_iter(
        BUGS.iter().enumerate().map(|(number, bug)| format!("case {number}: {{ {} }} break;\n", bug.1)),
    );
    let shell = Shell::with(&[("t.c", &format!("{PRELUDE}{cases}}} }}\n"))]);
    for level in ["-O0", "-O0 -g", "-O2", "-O3"] {
        for sanitizer in ["bounds", "null", "integer"] {
            shell.run(&format!("raddle cc -w {level} -fverify-each -fsanitize={sanitizer} t.c"));
            for (number, (_, statement, good, message)) in BUGS.iter().enumerate().filter(|it| it.1.0 == sanitizer) {
                let (status, _, said) = shell
                    .attempt(&format!("./a.out {number} {good} && echo fine >&2 && ./a.out {number} {}", good + 1));
                let place = format!("fine\nt.c:{}:", PRELUDE.lines().count() + 1 + number);
                assert!(
                    status == 1 && said.starts_with(&place) && said.contains(message),
                    "{level}: {statement}\n{said}"
                );
            }
        }
    }
    assert!(shell.attempt("raddle run -w -fsanitize=bounds,null,integer t.c 0 4").2.contains(INDEX));
    assert!(shell.attempt("raddle cc -fsanitize=address t.c").2.contains("no sanitizer `address`"));
}

#[test]
fn what_is_safe_has_no_check() {
    let safe = "int table[16];
        int sum(unsigned char a, unsigned char b, int *p) {
            int all = 0;
            for (int i = 0; i < 16; i++) all ^= table[i] >> i;
            return p ? all ^ *p ^ table[a & 15] ^ (a + b) * b / (a + 1) : 0;
        }";
    let shell = Shell::with(&[("safe.c", safe), ("open.c", "int f(int *p, int n) { return *p + *p + n % 8; }")]);
    let counts = |file| {
        let said = shell.run(&format!("raddle cc -O2 -fsanitize=undefined -fsanitize-stats -c {file} 2>&1"));
        Vec::from_iter(said.split(' ').filter_map(|word| word.parse::<u32>().ok()))
    };
    assert!(matches!(counts("safe.c")[..], [proved, asked] if proved == asked && asked > 10), "{:?}", counts("safe.c"));
    assert_eq!(counts("open.c"), [3, 6]);
}

#[test]
fn old_idioms_pass() {
    let idioms = "#include <stdlib.h>
        struct list { int count; int items[1]; };
        int main(int count, char **words) {
            struct list *list = malloc(64);
            list->items[count + 5] = (long)&((struct list *)0)->items;
            _Atomic int most = 2147483647;
            most += count;
            unsigned wraps = -count * 4000000000u;
            return list->items[6] - 4 + !wraps;
        }";
    assert_eq!(Shell::with(&[("t.c", idioms)]).run("raddle run -fsanitize=undefined t.c"), "");
}
