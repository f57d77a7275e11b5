//! Judges the arrays that a launch leaves.

use std::collections::HashSet;

use super::launch::Output;
use super::tensor::Tensor;
use crate::memo::Verdict;

/// Refuses an output on which versions could agree by doing nothing.
pub fn is_telling(before: &Tensor, after: &Tensor) -> Verdict {
    let count = after.values.len();
    if let Some(index) = after.values.iter().position(|value| !value.is_finite()) {
        return Err(format!("element {index} is {}", after.values[index]));
    }
    let changed = before.values.iter().zip(&after.values).filter(|(before, after)| before != after).count();
    if changed * 4 < count {
        return Err(format!("only {changed} of {count} elements have changed"));
    }
    let distinct: HashSet<u64> = after.values.iter().map(|value| value.to_bits()).collect();
    if distinct.len() < count.min(2) { Err(format!("every element is {}", after.values[0])) } else { Ok(()) }
}

/// The distance of our output from nvcc's. With no tolerance, even the sign of a zero counts.
pub fn with_peer(output: &Output, ours: &Tensor, theirs: &Tensor) -> Verdict<f64> {
    let distance = distance(&ours.values, &theirs.values, output.tolerance)?;
    if output.tolerance == 0.0 && ours.bytes != theirs.bytes { Err("the bits differ".to_owned()) } else { Ok(distance) }
}

/// The largest difference, as a share of the right value or of the root mean square of all, whichever is larger.
///
/// A sum that nearly cancels has the error of its terms, for which the array's typical size stands.
pub fn distance(values: &[f64], right: &[f64], tolerance: f64) -> Verdict<f64> {
    let typical = (right.iter().map(|value| value * value).sum::<f64>() / right.len() as f64).sqrt();
    let share = |(value, right): (&f64, &f64)| ((value - right) / right.abs().max(typical)).abs();
    let shares = values.iter().zip(right).map(share).enumerate();
    match shares.max_by(|(_, a), (_, b)| a.total_cmp(b)) {
        Some((_, worst)) if worst <= tolerance => Ok(worst),
        Some((index, worst)) => Err(format!(
            "element {index} is {}, not {}: off by {worst:.1e}, where {tolerance:.1e} is allowed",
            values[index], right[index]
        )),
        None => Err("the array is empty".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::launch::output;
    use crate::kernels::tensor::Element::F32;

    #[test]
    fn one_wrong_element_is_a_difference() {
        assert_eq!(distance(&[1.0, 4.5], &[1.0, 4.0], 0.2), Ok(0.125));
        assert!(distance(&[1.0, 4.5], &[1.0, 4.0], 0.1).is_err());
        assert!(distance(&[f64::NAN, 4.0], &[1.0, 4.0], 0.1).is_err());
        let [plus, minus] = [0.0, -0.0].map(|zero| Tensor::new(F32, [1.0, zero]));
        assert!(with_peer(&output(F32, 2), &plus, &minus).is_ok());
        assert!(with_peer(&output(F32, 2).exact(), &plus, &minus).is_err());
    }

    #[test]
    fn idle_kernels_tell_nothing() {
        let tells = |after| is_telling(&Tensor::new(F32, [1.0, 2.0]), &Tensor::new(F32, after)).is_ok();
        assert!(tells([2.0, 3.0]));
        assert!(!tells([1.0, 2.0]) && !tells([3.0, 3.0]) && !tells([3.0, f64::INFINITY]));
    }
}
