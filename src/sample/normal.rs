//! The normal distributions that proposals are made of.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::math::random::Stream;

pub fn standard_normal(random: &mut Stream) -> f64 {
    random.sample(StandardNormal)
}

pub fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

/// Independent normal parameters: what a population expects of a subject.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagonal {
    pub mean: Vec<f64>,
    pub sd: Vec<f64>,
    inverse_sd: Vec<f64>,
}

impl Diagonal {
    pub fn new(mean: Vec<f64>, sd: Vec<f64>) -> Self {
        Self { inverse_sd: sd.iter().map(|sd| sd.recip()).collect(), mean, sd }
    }

    pub fn standard(parameters: usize) -> Self {
        Self::new(vec![0.0; parameters], vec![1.0; parameters])
    }

    /// The squared Mahalanobis distance from the mean.
    pub fn distance(&self, z: &[f64]) -> f64 {
        let terms = z.iter().zip(&self.mean).zip(&self.inverse_sd);
        terms.map(|((z, mean), inverse)| ((z - mean) * inverse).powi(2)).sum()
    }
}

/// A normal distribution with the precision UᵀU and the mean U⁻¹y, for an upper triangular U.
#[derive(Clone, Debug, Default)]
pub struct Normal {
    /// U, row by row.
    factor: Vec<f64>,
    inverse_diagonal: Vec<f64>,
    y: Vec<f64>,
    /// The determinant of U, over that of the prior's.
    pub narrowing: f64,
}

impl Normal {
    /// Becomes the product of `prior` and exp(shift·z − z·precision·z / 2), keeping its memory.
    pub fn set(&mut self, precision: &[f64], shift: &[f64], prior: &Diagonal) {
        self.factorise(precision, shift, prior, 1.0);
    }

    /// As [`Normal::set`], for a `precision` and `shift` that hold the prior already.
    pub fn set_whole(&mut self, precision: &[f64], shift: &[f64], prior: &Diagonal) {
        self.factorise(precision, shift, prior, 0.0);
    }

    fn factorise(&mut self, precision: &[f64], shift: &[f64], prior: &Diagonal, share_of_prior: f64) {
        let size = shift.len();
        precision.clone_into(&mut self.factor);
        shift.clone_into(&mut self.y);
        self.inverse_diagonal.clear();
        self.narrowing = 1.0;
        // Cholesky's method, with the forward substitution carried along. A library's would allocate on each call.
        for i in 0..size {
            let (row, below) = self.factor[i * size..].split_at_mut(size);
            let prior_precision = share_of_prior * prior.inverse_sd[i].powi(2);
            let pivot = (row[i].max(0.0) + prior_precision).sqrt();
            let inverse = pivot.recip();
            row[i] = pivot;
            row[i + 1..].iter_mut().for_each(|entry| *entry *= inverse);
            self.y[i] = (self.y[i] + prior_precision * prior.mean[i]) * inverse;
            for (j, other) in (i + 1..size).zip(below.chunks_exact_mut(size)) {
                other[j..].iter_mut().zip(&row[j..]).for_each(|(entry, above)| *entry -= row[j] * above);
                self.y[j] -= row[j] * self.y[i];
            }
            self.inverse_diagonal.push(inverse);
            self.narrowing *= pivot * prior.sd[i];
        }
    }

    /// The log of the product's integral, but for a term that depends on the prior alone.
    pub fn log_integral(&self) -> f64 {
        0.5 * dot(&self.y, &self.y) - self.narrowing.ln()
    }

    /// The squared Mahalanobis distance from the mean.
    pub fn distance(&self, z: &[f64]) -> f64 {
        self.standardised(z).map(|own| own * own).sum()
    }

    /// Multiplies by U⁻¹, which gives independent standard normal numbers this covariance.
    pub fn correlate(&self, x: &mut [f64]) {
        let size = x.len();
        for i in (0..size).rev() {
            let row = &self.factor[i * size..][..size];
            x[i] = (x[i] - dot(&row[i + 1..], &x[i + 1..])) * self.inverse_diagonal[i];
        }
    }

    pub fn mean(&self, z: &mut [f64]) {
        z.copy_from_slice(&self.y);
        self.correlate(z);
    }

    /// Draws into `z`, with deviations multiplied by `scale`.
    pub fn draw(&self, scale: f64, z: &mut [f64], random: &mut Stream) {
        z.iter_mut().zip(&self.y).for_each(|(z, y)| *z = y + scale * standard_normal(random));
        self.correlate(z);
    }

    /// The point whose independent standard normal coordinates are those that `z` has under `other`.
    pub fn transport(&self, other: &Self, z: &[f64], to: &mut [f64]) {
        to.iter_mut().zip(other.standardised(z)).zip(&self.y).for_each(|((to, own), y)| *to = own + y);
        self.correlate(to);
    }

    fn standardised(&self, z: &[f64]) -> impl Iterator<Item = f64> {
        let rows = self.factor.chunks_exact(z.len()).zip(&self.y).enumerate();
        rows.map(move |(i, (row, y))| dot(&row[i..], &z[i..]) - y)
    }
}
