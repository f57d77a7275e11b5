//! The benchmark's Markdown table. Rows are printed as they are measured.

use super::measure::Bench;

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Bytes,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Unit::Seconds if value >= 1.0 => format!("{value:.2} s"),
            Unit::Seconds if value >= 0.01 => format!("{:.1} ms", value * 1e3),
            Unit::Seconds if value < 1e-4 => format!("{:.1} µs", value * 1e6),
            Unit::Seconds => format!("{:.3} ms", value * 1e3),
            Unit::Bytes if value >= 1e6 => format!("{:.1} MB", value / 1e6),
            Unit::Bytes => format!("{:.0} kB", value / 1e3),
        }
    }
}

/// One of our figures, beside what it is compared with. Less is better.
pub struct Row {
    what: String,
    unit: Unit,
    ours: f64,
    other: Option<(&'static str, f64)>,
    target: Option<f64>,
}

pub fn print_header() {
    println!("| measurement | raddle | against | its figure | ratio | target |\n|---|--:|---|--:|--:|---|");
}

impl Row {
    pub fn new(what: String, unit: Unit, ours: f64) -> Self {
        Self { what, unit, ours, other: None, target: None }
    }

    pub fn against(self, name: &'static str, figure: Option<f64>) -> Self {
        Self { other: figure.map(|figure| (name, figure)), ..self }
    }

    /// Sets the least ratio that the project aims for.
    pub fn aiming_at(self, ratio: f64) -> Self {
        Self { target: Some(ratio), ..self }
    }

    pub fn print(self, bench: &Bench) {
        if bench.is_void() {
            return println!("| {} | {} (void: cases failed) | | | | |", self.what, self.unit.show(self.ours));
        }
        print!("| {} | {} |", self.what, self.unit.show(self.ours));
        let Some((name, figure)) = self.other else { return println!(" | | | |") };
        let ratio = figure / self.ours;
        let target = self.target.map(|least| {
            format!("{}×: {}", (least * 100.0).round() / 100.0, if ratio >= least { "met" } else { "missed" })
        });
        println!(" {name} | {} | {ratio:.2}× | {} |", self.unit.show(figure), target.unwrap_or_default());
    }
}
