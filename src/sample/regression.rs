//! Fits a pooled subject's mixture to the values of its likelihood, by least squares (Arenz, Neumann and Zhong 2018).
//!
//! Under a narrow population, draws show the population's shape far more than the subject's own. So a mixture that is
//! fitted to them alone says well where a subject may lie, and badly how it pulls against a given centre.

use nalgebra::{DMatrix, DVector};

use super::mixture::{Component, Mixture};
use super::normal::dot;

const ROUNDS: usize = 3;
/// A coefficient is drawn to the component's own as strongly as by this many draws.
const RIDGE: f64 = 3.0;
/// A draw of which a component has a smaller share is left out of its fit.
const LEAST_SHARE: f64 = 0.02;
/// A component bends by at least this, in units of its draws' spread, so that it stays near them.
const LEAST_BEND: f64 = 0.1;

/// A draw, the logarithm that a component should have there, and a weight.
type Target<'a> = (&'a [f64], f64, f64);

/// Twice as many as a quadratic in so many parameters has coefficients.
pub fn least_draws(parameters: usize) -> usize {
    (parameters + 1) * (parameters + 2)
}

/// From at least [`least_draws`] distinct draws, and their log-likelihoods.
pub fn regress(mixture: &mut Mixture, draws: &[f64], logliks: &[f64]) {
    let (size, mut shares) = (draws.len() / logliks.len(), Vec::new());
    for _ in 0..ROUNDS {
        let mut targets = vec![Vec::new(); mixture.len()];
        for (z, loglik) in draws.chunks_exact(size).zip(logliks).filter(|(_, loglik)| loglik.is_finite()) {
            mixture.shares(z, &mut shares);
            let own = targets.iter_mut().zip(&shares).filter(|&(_, &share)| share > LEAST_SHARE);
            own.for_each(|(targets, &share)| targets.push((z, loglik + share.ln(), share)));
        }
        let fitted =
            Vec::from_iter(mixture.components.iter().zip(&targets).filter_map(|(own, targets)| nearest(own, targets)));
        if !fitted.is_empty() {
            mixture.components = fitted;
        }
    }
}

/// The concave quadratic that is nearest to the targets, unless they span too little.
fn nearest(component: &Component, members: &[Target]) -> Option<Component> {
    let size = component.shift.len();
    let pairs = Vec::from_iter((0..size).flat_map(|i| (0..=i).map(move |j| (i, j))));
    let (terms, total) = (size + pairs.len(), members.iter().map(|member| member.2).sum::<f64>());
    if total < 2.0 * size as f64 {
        return None;
    }
    let average = |of: &dyn Fn(&[f64]) -> f64| members.iter().map(|(z, _, weight)| weight * of(z)).sum::<f64>() / total;
    let mean = Vec::from_iter((0..size).map(|i| average(&|z| z[i])));
    // In units in which the draws are uncorrelated, so that one ridge suits every coefficient.
    let covariance = DMatrix::from_fn(size, size, |i, j| average(&|z| (z[i] - mean[i]) * (z[j] - mean[j])));
    let root = covariance.cholesky()?.unpack();
    let whitening = root.clone().try_inverse()?;
    let (mut design, mut misses) = (DMatrix::zeros(terms, members.len()), DVector::zeros(members.len()));
    let level_over = |own: &Component| {
        members.iter().map(|(z, loglik, weight)| weight * (loglik - own.log_value(z))).sum::<f64>() / total
    };
    let level = level_over(component);
    for (index, &(z, loglik, weight)) in members.iter().enumerate() {
        let x = &whitening * DVector::from_fn(size, |i, _| z[i] - mean[i]);
        let features = x.iter().copied().chain(pairs.iter().map(|&(i, j)| x[i] * x[j] - f64::from(i == j)));
        design.column_mut(index).iter_mut().zip(features).for_each(|(entry, feature)| *entry = weight.sqrt() * feature);
        misses[index] = weight.sqrt() * (loglik - component.log_value(z) - level);
    }
    let normal = &design * design.transpose() + DMatrix::identity(terms, terms) * RIDGE;
    let coefficients = normal.cholesky()?.solve(&(design * misses));

    let mut curvature = root.transpose() * DMatrix::from_row_slice(size, size, &component.precision) * &root;
    for (&(i, j), coefficient) in pairs.iter().zip(&coefficients.as_slice()[size..]) {
        curvature[(i, j)] -= coefficient;
        curvature[(j, i)] -= coefficient;
    }
    let mut eigen = curvature.try_symmetric_eigen(f64::EPSILON, 1000)?;
    eigen.eigenvalues.apply(|value| *value = value.max(LEAST_BEND));
    let precision = (whitening.transpose() * eigen.recompose() * &whitening).as_slice().to_vec();
    // The slope at the mean stays as it was fitted.
    let gained = whitening.transpose() * coefficients.rows(0, size);
    let row = |matrix: &[f64], i: usize| dot(&matrix[i * size..][..size], &mean);
    let shift = (0..size).map(|i| component.shift[i] + gained[i] + row(&precision, i) - row(&component.precision, i));
    let fitted = Component { shift: shift.collect(), precision, constant: 0.0 };
    Some(Component { constant: level_over(&fitted), ..fitted })
}
