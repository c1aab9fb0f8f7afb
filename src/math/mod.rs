//! Special functions, vector arithmetic and keyed random streams.

pub mod lanes;
pub mod mass;
pub mod newton;
pub mod random;

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

pub fn log_sigmoid(x: f64) -> f64 {
    x.min(0.0) - (-x.abs()).exp().ln_1p()
}

pub fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

/// Shifts log-weights so that their exponentials sum to 1.
pub fn normalise_logs(logs: &mut [f64]) {
    let total = logs.iter().copied().collect::<mass::Mass>().log_sum();
    logs.iter_mut().for_each(|log| *log -= total);
}
