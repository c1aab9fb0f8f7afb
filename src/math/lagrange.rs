//! Interpolation through six evenly spaced nodes, at -2 to 3.

use super::lanes::Line;

pub const STENCIL: usize = 6;

/// For each power of the position, its coefficient in each node's weight.
pub const POLYNOMIALS: [Line; STENCIL] = [
    Line([0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]),
    over_120([6.0, -60.0, -40.0, 120.0, -30.0, 4.0]),
    over_120([-5.0, 80.0, -150.0, 80.0, -5.0, 0.0]),
    over_120([-5.0, -5.0, 50.0, -70.0, 35.0, -5.0]),
    over_120([5.0, -20.0, 30.0, -20.0, 5.0, 0.0]),
    over_120([-1.0, 5.0, -10.0, 10.0, -5.0, 1.0]),
];

const fn over_120([a, b, c, d, e, f]: [f64; STENCIL]) -> Line {
    Line([a / 120.0, b / 120.0, c / 120.0, d / 120.0, e / 120.0, f / 120.0, 0.0, 0.0])
}

/// Each node's weight at a position from 0 to 1.
pub fn weights(position: f64) -> [f64; STENCIL] {
    std::array::from_fn(|node| POLYNOMIALS.iter().rev().fold(0.0, |sum, line| sum * position + line.0[node]))
}

#[test]
fn powers_up_to_the_fifth_are_reproduced() {
    for (power, position) in (0..6).flat_map(|power| [0.0, 0.3, 0.9].map(|position| (power, position))) {
        let sum: f64 = (-2..).zip(weights(position)).map(|(node, weight)| weight * f64::from(node).powi(power)).sum();
        assert!((sum - f64::powi(position, power)).abs() < 1e-13);
    }
}
