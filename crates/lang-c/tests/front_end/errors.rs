use raddle_base::Position;
use raddle_lang_c::{Dialect, compile};

use crate::options;

/// The log, and whether there is a module.
fn log(dialect: Dialect, source: &str) -> (String, bool) {
    let compiled = compile("test", source.as_bytes(), Position::NONE, &options(dialect));
    (compiled.reports.into_iter().map(|report| report.text).collect(), compiled.module.is_some())
}

/// In each source, `@` marks the place of its first error.
fn check(dialect: Dialect, cases: &[(&str, &str)]) {
    for (source, message) in cases {
        let (log, has_module) = log(dialect, &source.replace('@', ""));
        let (place, first) = (format!("test:1:{}: error: ", source.find('@').unwrap() + 1), log.lines().next());
        assert!(
            !has_module && first.is_some_and(|it| it.starts_with(&place) && it.contains(message)),
            "{source}\n{log}"
        );
    }
}

#[test]
fn wrong_c_is_an_error_at_its_place() {
    let cases = [
        ("int f(void) { return @x; }", "`x` is not declared"),
        ("int f(void) { return 1 @}", "expected `;`, and found `}`"),
        ("int x; long @x;", "conflicts with an earlier `x`"),
        ("struct s; struct s @f(struct s *p) { return *p; }", "incomplete type `struct s`"),
        ("struct s { int a; } v; int f(void) { return v.@b; }", "has no member `b`"),
        ("void f(const int *p) { *p @= 1; }", "`const int`, and cannot be assigned to"),
        ("void f(float x) { x @% 2; }", "does not apply to `float` and `int`"),
        ("int g(int); int f(void) { return @g(); }", "takes 1 arguments, and gets 0"),
        ("void f(int n) { switch (n) { case 1 ... 3: @case 2:; } }", "a case for 2 already"),
        ("void f(void) { goto @out; }", "no label `out`"),
        ("int n; int m = @n;", "no constant"),
        ("@_Static_assert(sizeof(int) == 2, \"why\");", "fails: why"),
    ];
    check(Dialect::C, &cases);
}

#[test]
fn wrong_cuda_is_an_error_at_its_place() {
    let cases = [
        ("__device__ void g(long); __device__ void g(float); __global__ void k() { @g(1); }", "fit equally well"),
        ("__device__ void g(int &); __global__ void k() { @g(1); }", "no form that takes `(int)`"),
        ("__global__ void g(); __global__ void k() { @g(); }", "is a kernel"),
        ("__global__ void k(void *p) { int *q = @p; }", "`void *` does not convert to `int *`"),
        ("template <int N> struct S { int a[S@<N + 1>::n]; }; __device__ S<0> s;", "without end"),
        ("int n; __global__ void k(int *p) { *p = @n; }", "this variable is the host's"),
        ("__constant__ int c[2]; __global__ void k() { c[0] @= 1; }", "cannot assign to a `__constant__`"),
        ("extern \"C\" { __global__ void k(int) {} __global__ void @k(long) {} }", "conflicts with an earlier `k`"),
        ("struct S { void f(); }; __global__ void k(const S s) { s.@f(); }", "the object is `const`"),
        ("int n; constexpr int f() { return n; } __device__ int a[@f()];", "must be a constant"),
        // A struct is no less wrong for being first met while the parser only looks ahead.
        (
            "template <class T> struct S { typedef T U; @absent a; }; __global__ void k() { S<int>::U u; }",
            "there is no type `absent`",
        ),
    ];
    check(Dialect::Cuda, &cases);
}

#[test]
fn what_we_lack_is_named_with_the_way_around_it() {
    let c = [
        ("void f(void) { void @g(void) {} }", "nested functions"),
        ("void f(int n) { struct { int @a[n]; } s; }", "arrays of variable length in a struct"),
        ("void f(void) { @__builtin_apply_args(); }", "`__builtin_apply_args`"),
        ("void f(void) { asm @goto(\"\" :::: out); out:; }", "`asm goto`"),
    ];
    let cuda = [
        ("struct A {}; struct B @: A {};", "inheritance"),
        ("struct A { @virtual void f(); };", "virtual functions"),
        ("struct A { __device__ @~A() {} };", "destructors"),
        ("struct A { __device__ @A(const A &) {} };", "copy constructors"),
        ("__global__ void k() { auto f = @[] {}; }", "lambdas"),
        ("__global__ void k() { @new int; }", "`new` and `delete`"),
        ("__global__ void k() { int a[2]; for (@int i : a); }", "loops over ranges"),
        ("__device__ void f(int @&&);", "rvalue references"),
        ("template <class@... T> __device__ void f();", "variadic templates"),
        ("__global__ void k() { k@<<<1, 1>>>(); }", "launching a kernel from device code"),
        ("struct A { int a; }; __device__ int @A::*p;", "pointers to members"),
        ("__global__ void k(int2 p) { auto @[x, y] = p; }", "structured bindings"),
        ("__device__ @decltype(auto) f();", "`decltype(auto)`"),
        ("template <class T> struct A {}; __global__ void k() { @A a; }", "a struct template without its arguments"),
        ("struct A { template <class T> @operator T(); };", "conversion functions that are templates"),
        (
            "struct A { void operator=(A); }; struct B { A a; }; __global__ void k(B x, B y) { x @= y; }",
            "the implicit assignment of a struct whose member has an `operator=`",
        ),
        ("#include @<cub/cub.cuh>", "the header `cub/cub.cuh`"),
    ];
    for (dialect, cases) in [(Dialect::C, &c[..]), (Dialect::Cuda, &cuda)] {
        for (source, feature) in cases {
            check(
                dialect,
                &[(source, &format!("raddle does not support {feature}; clang can make IR for it: `clang"))],
            );
        }
    }
}

#[test]
fn the_parser_goes_on_and_shows_the_macro_trail() {
    let source =
        "#define INNER(x) x + absent\n#define OUTER INNER(1)\nint f(void) {\n\treturn OUTER;\n  1 +;\n}\nint g(;";
    let (log, _) = log(Dialect::C, source);
    let heads = Vec::from_iter(log.lines().filter(|line| line.starts_with("test:")));
    let expected = [
        "test:1:22: error: `absent` is not declared",
        "test:2:15: note: in the expansion of `INNER`",
        "test:4:9: note: in the expansion of `OUTER`",
        "test:5:6: error: expected an expression, and found `;`",
        "test:7:7: error: expected a type, and found `;`",
    ];
    assert_eq!(heads, expected);
    assert!(log.contains("      1 +;\n         ^\n"), "{log}");
}

#[test]
fn host_code_that_is_beyond_us_is_a_warning() {
    let cases = [
        ("void show(std::ostream &out) {}", "warning: this host code is skipped"),
        ("template <class T> void show(const std::vector<T> &all) {}", "warning: this host code is skipped"),
        ("template <class T> __global__ void k(T) {} void f() { k<<<1, 1>>>(other()); }", "cannot tell which instance"),
    ];
    for (source, message) in cases {
        let (log, has_module) = log(Dialect::Cuda, source);
        assert!(has_module && log.contains(message), "{source}\n{log}");
    }
}

#[test]
fn deep_nesting_is_refused_and_long_chains_are_not() {
    let sum = |count, open: &str, close: &str| {
        format!("int f(int x) {{ return {}x{}; }}", open.repeat(count), close.repeat(count))
    };
    assert_eq!(log(Dialect::C, &sum(3_000, "(x + ", ")")), (String::new(), true));
    assert_eq!(log(Dialect::C, &sum(100_000, "x + ", "")), (String::new(), true));
    assert!(log(Dialect::C, &sum(100_000, "(", ")")).0.contains("nests more than 10000 levels"));
    let chain = |first: &str, next: fn(usize) -> String| first.to_owned() + &String::from_iter((0..50_000).map(next));
    let cases = [
        (chain("typedef int t0;", |n| format!("typedef t{n} *t{};", n + 1)), "nests more than 1000 levels"),
        (chain("struct s0 {};", |n| format!("struct s{} {{ struct s{n} m; }};", n + 1)), "nests more than 1000 levels"),
        (chain("const struct s { int m; } v0 = {1};", |n| format!("const struct s v{} = v{n};", n + 1)), "is copied"),
    ];
    cases.iter().for_each(|(source, message)| assert!(log(Dialect::C, source).0.contains(message), "{message}"));
}
