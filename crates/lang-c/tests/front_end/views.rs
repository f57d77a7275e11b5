use raddle_lang_c::{Dialect, analyze};
use raddle_syntax::Outline;

use crate::options;

/// The text of the nodes that are in all of these views, and in none that has a `!`.
fn query(source: &str, query: &str) -> Vec<String> {
    let analysis = analyze("test.c", source.as_bytes(), &options(Dialect::C)).expect("the source is sound");
    let view = |name: &str| analysis.view(name.trim_start_matches('!')).unwrap_or_else(|| panic!("no view `{name}`"));
    let mut names = query.split(' ');
    let mut nodes = view(names.next().unwrap());
    names.for_each(|name| if name.starts_with('!') { nodes.and_not(&view(name)) } else { nodes.and(&view(name)) });
    nodes.iter().map(|node| analysis.text(node)).collect()
}

#[test]
fn constants_and_dead_code_refine_each_other() {
    let source = "void f(int); void g(int n) {
        int a = 0, b = 1;
        if (a) b = 2;
        if (b != 1) f(1); else f(2);
        if (n) { return; f(3); }
        while (a) f(4);
    }";
    assert_eq!(query(source, "call dead"), ["f ( 1 )", "f ( 3 )", "f ( 4 )"]);
    assert_eq!(query(source, "binary const"), ["b != 1"]);
    assert_eq!(query(source, "mutable"), [""; 0]);
}

#[test]
fn a_label_or_an_address_keeps_code_alive() {
    let source = "void f(int *); void g(int n) {
        int a = 0, b = 0;
        f(&a);
        if (a) f(0);
        if (n) goto inside;
        if (b) { inside: f(0); }
    }";
    assert_eq!(query(source, "call dead"), [""; 0]);
    assert_eq!(query(source, "address-taken"), ["a = 0"]);
}

#[test]
fn purity_flows_through_calls() {
    let source = "int total;
        static int even(int n); static int odd(int n) { return n && even(n - 1); }
        static int even(int n) { return !n || odd(n - 1); }
        static int add(int n) { return total += n; } static int twice(int n) { return add(n) * 2; }
        static int unused(void) { return odd(0); }
        int g(int n) { return even(n) + twice(n); }";
    assert_eq!(query(source, "call pure !dead"), ["even ( n - 1 )", "odd ( n - 1 )", "even ( n )"]);
    assert_eq!(query(source, "call !pure"), ["add ( n )", "twice ( n )"]);
    assert_eq!(query(source, "call dead"), ["odd ( 0 )"]);
}

#[test]
fn types_are_views() {
    let source = "struct s { float x; }; int h(int); int g(struct s *p) { if (p->x) return h(1); return h(2) + 1; }";
    assert_eq!(query(source, "float"), ["p -> x"]);
    assert_eq!(query(source, "deref aggregate").len(), 1);
    assert_eq!(query(source, "call tail int"), ["h ( 1 )"]);
}
