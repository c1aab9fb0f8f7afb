//! Information criteria. Lower is better.

/// Akaike's criterion for `k` free parameters.
pub fn aic(k: usize, loglik: f64) -> f64 {
    2.0 * k as f64 - 2.0 * loglik
}

/// Schwarz's criterion for `k` free parameters and `n` scored responses.
pub fn bic(k: usize, n: usize, loglik: f64) -> f64 {
    k as f64 * (n as f64).ln() - 2.0 * loglik
}

/// The position of the lowest score, unless another is as low. Models that collapse to the same fit differ only by
/// the search's precision, and none of them has won.
pub fn sole_lowest(scores: &[f64]) -> Option<usize> {
    const TIE: f64 = 1e-3;
    let lowest = scores.iter().copied().fold(f64::INFINITY, f64::min);
    let mut tied = (0..scores.len()).filter(|&index| scores[index] <= lowest + TIE);
    tied.next().filter(|_| tied.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tie_has_no_winner() {
        assert_eq!(sole_lowest(&[3.0, 1.0, 2.0]), Some(1));
        assert_eq!(sole_lowest(&[1.0 + 1e-7, 1.0, 2.0]), None);
        assert_eq!(sole_lowest(&[]), None);
    }
}
