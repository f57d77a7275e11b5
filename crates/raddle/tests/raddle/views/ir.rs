//! LLVM IR, against what the text of each line says.

use std::collections::BTreeSet;

use raddle::Options;

use super::seeds;
use crate::program;

#[test]
fn the_views_of_ir_are_true() {
    for seed in seeds(20) {
        let mut random = fastrand::Rng::with_seed(seed);
        // Each line is a value: its text, its operands, and whether it is a constant and whether it is uniform.
        let mut lines = vec![("phi i32 [ 5, %entry ]".to_owned(), vec![], true, true); 2];
        lines.push(("call i32 @llvm.nvvm.read.ptx.sreg.tid.x()".into(), vec![], false, false));
        lines.push(("add i32 %n, 1".into(), vec![], false, true));
        // The reader would fold a line that repeats another, or undoes it.
        for a in (4..30).map(|at| at - 1 - random.usize(..2)).collect::<Vec<_>>() {
            let (b, operation) = (random.usize(..a), ["add", "mul"][lines.len() % 2]);
            let facts = (lines[a].2 && lines[b].2, lines[a].3 && lines[b].3);
            lines.push((format!("{operation} i32 %v{a}, %v{b}"), vec![a, b], facts.0, facts.1));
        }
        let last = lines.len() - 1;
        let body = String::from_iter(lines.iter().enumerate().map(|(at, line)| format!("  %v{at} = {}\n", line.0)));
        let text = format!(
            "target triple = \"nvptx64-nvidia-cuda\"\ndeclare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n\
             define ptx_kernel void @k(ptr %out, i32 %n) {{ entry: br label %next next:\n{body}  store i32 %v{last}, ptr %out\n  ret void\n}}\n"
        );
        let mut needed = BTreeSet::from([last]);
        (0..=last).rev().for_each(|at| needed.extend(if needed.contains(&at) { &lines[at].1[..] } else { &[] }));
        let mut analysis = program(&*text).analyze(&Options::default()).unwrap();
        let mut check = |query: &str, reference: &dyn Fn(usize) -> bool| {
            let found = analysis.query(&format!("def & {query}")).unwrap();
            let found = Vec::from_iter(found.iter().map(|it| it.start().0 as usize - 4));
            assert_eq!(found, Vec::from_iter((0..=last).filter(|&at| reference(at))), "{query}\n{text}");
        };
        check("int & leaf & pure & in(k) & !float", &|_| true);
        for operation in ["call", "add", "mul", "phi"] {
            check(operation, &|at| lines[at].0.starts_with(operation));
        }
        check("const", &|at| lines[at].2);
        check("uniform", &|at| lines[at].3);
        check("unused", &|at| !needed.contains(&at));
        assert_eq!(analysis.count("deref & store & !pure").unwrap(), 1);
    }
}
