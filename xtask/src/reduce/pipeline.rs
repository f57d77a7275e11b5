//! Shrinks the text of a pipeline: steps go, `fixpoint` and levels are unwrapped, and options return to their defaults.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow};
use raddle_judges::judge;

/// The pipeline that changes nothing.
const EMPTY: &str = "verify";

/// Spells out each `default<On>`.
pub fn expand(raddle: &Path, pipeline: &str) -> Result<String> {
    let listing = judge(Command::new(raddle).arg("passes"), &[]).map_err(|complaint| anyhow!(complaint))?;
    let listing = String::from_utf8(listing.stdout)?;
    let defaults =
        listing.lines().filter(|line| line.starts_with("default<")).filter_map(|line| line.split_once(" = "));
    Ok(defaults.fold(pipeline.replace(' ', ""), |pipeline, (name, steps)| pipeline.replace(name, steps)))
}

/// A shortest pipeline, as far as single changes go, of which `fails` holds.
pub fn shrink(pipeline: &str, fails: &mut dyn FnMut(&str) -> Result<bool>) -> Result<String> {
    let (mut best, mut index, mut has_shrunk) = (pipeline.to_owned(), 0, false);
    while best != EMPTY {
        match variants(&best).into_iter().nth(index) {
            Some(variant) => {
                let variant = if variant.is_empty() { EMPTY.to_owned() } else { variant };
                if fails(&variant)? {
                    (best, has_shrunk) = (variant, true);
                } else {
                    index += 1;
                }
            }
            None if has_shrunk => (index, has_shrunk) = (0, false),
            None => break,
        }
    }
    Ok(best)
}

/// Every list of steps that is one change smaller, those that lose a late step first.
fn variants(text: &str) -> Vec<String> {
    let (steps, mut all) = (split(text), Vec::new());
    for (index, step) in steps.iter().enumerate().rev() {
        let mut forms = vec![String::new()];
        if let Some((head, body)) = step.strip_suffix(')').and_then(|step| step.split_once('(')) {
            forms.push(body.to_owned());
            forms.extend(variants(body).iter().filter(|body| !body.is_empty()).map(|body| format!("{head}({body})")));
        } else if let Some((name, _)) = step.split_once('<').filter(|(name, _)| *name != "default") {
            forms.push(name.to_owned());
        }
        all.extend(forms.iter().map(|form| {
            let steps = [&steps[..index], &[form.as_str()], &steps[index + 1..]].concat();
            Vec::from_iter(steps.into_iter().filter(|step| !step.is_empty())).join(",")
        }));
    }
    all
}

/// Splits at the commas that are within no brackets.
fn split(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_boundary = |mark| {
        depth += i32::from("(<".contains(mark)) - i32::from(")>".contains(mark));
        mark == ',' && depth == 0
    };
    text.split(is_boundary).collect()
}

#[test]
fn only_the_guilty_steps_stay() -> Result<()> {
    let pipeline = "globaldce,cgscc(inline<threshold=5>,function(sroa<a=1,b=2>,fixpoint<max=4>(adce,gvn<pre=0>))),licm";
    let mut fails = |text: &str| Ok(text.split_once("sroa").is_some_and(|(_, rest)| rest.contains("gvn<pre=0>")));
    assert_eq!(shrink(pipeline, &mut fails)?, "sroa,gvn<pre=0>");
    assert_eq!(shrink(pipeline, &mut |_| Ok(true))?, EMPTY);
    Ok(())
}
