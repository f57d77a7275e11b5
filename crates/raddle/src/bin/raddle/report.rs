//! The pass manager's report, as text.

use std::cmp::Reverse;

use raddle::Program;
use raddle_analysis::AnalysisId;
use raddle_opt::Report;
use serde_json::json;

/// One line for each remark, at its place in the user's source or else in the input.
pub fn remarks(report: &Report, program: &Program) -> String {
    let lines = report.remarks.iter().map(|remark| {
        let in_source = remark.location.as_ref().filter(|location| location.line > 0);
        let in_source = in_source.map(|at| format!("{}:{}:{}: ", at.scope.file.escape_debug(), at.line, at.column));
        let place = in_source.or_else(|| Some(format!("{}: ", program.place(remark.position)?))).unwrap_or_default();
        format!("{place}remark: in `{}`: {} [{}]\n", remark.function.escape_debug(), remark.message, remark.pass)
    });
    lines.collect()
}

/// Passes by falling time, then analyses.
pub fn stats(report: &Report) -> String {
    let mut passes = report.stats();
    passes.sort_by_key(|pass| Reverse(pass.time));
    let mut text = format!("{:<22}{:>9}{:>9}{:>12}\n", "pass", "runs", "changes", "time (ms)");
    for pass in passes {
        text +=
            &format!("{:<22}{:>9}{:>9}{:>12.3}\n", pass.name, pass.runs, pass.changes, pass.time.as_secs_f64() * 1e3);
    }
    text += &format!("\n{:<22}{:>9}{:>9}\n", "analysis", "hits", "misses");
    for (analysis, counts) in AnalysisId::ALL.iter().zip(report.analyses) {
        text += &format!("{:<22}{:>9}{:>9}\n", analysis.name(), counts.hits, counts.misses);
    }
    text
}

/// The spans in Chrome's trace format, which Perfetto and `chrome://tracing` open.
pub fn chrome_trace(report: &Report) -> String {
    let beginning = report.spans.iter().map(|span| span.start).min();
    let mut threads = Vec::new();
    let events = report.spans.iter().map(|span| {
        if !threads.contains(&span.thread) {
            threads.push(span.thread);
        }
        json!({
            "name": span.name,
            "ph": "X",
            "pid": 1,
            "tid": threads.iter().position(|thread| *thread == span.thread),
            "ts": beginning.map(|beginning| (span.start - beginning).as_secs_f64() * 1e6),
            "dur": span.duration.as_secs_f64() * 1e6,
            "args": { "function": span.function, "changed": span.changed },
        })
    });
    json!({ "traceEvents": Vec::from_iter(events) }).to_string()
}
