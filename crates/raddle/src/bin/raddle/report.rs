//! The pass manager's report, as text.

use std::cmp::Reverse;

use raddle::Program;
use raddle::internal::Tuning;
use raddle_analysis::AnalysisId;
use raddle_opt::{Report, find_pass};
use serde_json::json;

/// The remarks of the passes with these names or, with no name, of all.
///
/// Work that was done is told only to those who name passes, here or in a pipeline.
pub fn remarks(tuning: &Tuning, program: &Program, names: Option<&[String]>) -> String {
    let passes = Vec::from_iter(names.into_iter().flatten().filter_map(|name| Some(find_pass(name)?.name)));
    let remarks = program.explain(&tuning.report, |remark| match passes[..] {
        [] => !remark.is_routine || tuning.pipeline.is_some(),
        _ => passes.contains(&remark.pass),
    });
    remarks.iter().map(|remark| format!("{remark}\n")).collect()
}

/// Passes by falling time, then analyses.
pub fn stats(report: &Report) -> String {
    let mut passes = report.stats();
    passes.sort_by_key(|pass| Reverse(pass.time));
    let mut text = format!("{:<27}{:>9}{:>9}{:>12}\n", "pass", "runs", "changes", "time (ms)");
    for pass in passes {
        text +=
            &format!("{:<27}{:>9}{:>9}{:>12.3}\n", pass.name, pass.runs, pass.changes, pass.time.as_secs_f64() * 1e3);
    }
    text += &format!("\n{:<27}{:>9}{:>9}\n", "analysis", "hits", "misses");
    for (analysis, counts) in AnalysisId::ALL.iter().zip(report.analyses) {
        text += &format!("{:<27}{:>9}{:>9}\n", analysis.name(), counts.hits, counts.misses);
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
