//! `raddle passes`.

use raddle_analysis::AnalysisSet;
use raddle_opt::{PASSES, Pass, Pipeline};

/// Every name that a pipeline accepts, then the default pipelines.
pub fn table() -> String {
    let line = |name: &str, level: &str, text: &str| format!("{name:<27}{level:<10}{text}\n");
    let mut text = line("NAME", "LEVEL", "WHAT IT DOES");
    for pass in PASSES {
        text += &line(pass.name, pass.level().name(), pass.summary);
        text.extend(details(pass).iter().map(|detail| line("", "", &format!("  {detail}"))));
        text.extend(
            pass.delivers.iter().map(|name| line(name, pass.level().name(), &format!("Delivered by {}", pass.name))),
        );
    }
    text.extend(Pipeline::all().map(|(family, level, pipeline)| format!("\n{family}<O{level}> = {pipeline}\n")));
    text
}

fn details(pass: &Pass) -> Vec<String> {
    let analyses = |verb, set: AnalysisSet| {
        (set != AnalysisSet::NONE)
            .then(|| format!("{verb} {}", Vec::from_iter(set.iter().map(|id| id.name())).join(", ")))
    };
    let facts = [
        pass.mandatory.then(|| "mandatory".to_owned()),
        pass.view().map(|view| format!("view {view}")),
        analyses("requires", pass.requires),
        analyses("preserves", pass.preserves),
    ];
    let facts = Vec::from_iter(facts.into_iter().flatten()).join("; ");
    let options = pass.options.iter().map(|option| format!("<{}={}>: {}", option.name, option.default, option.summary));
    (!facts.is_empty()).then_some(facts).into_iter().chain(options).collect()
}
