//! The best step of a quadratic model within a trust radius and a box.

use crate::model::MOST_PARAMETERS;

pub type Position = [f64; MOST_PARAMETERS];

pub fn length(step: &Position) -> f64 {
    step.iter().map(|part| part * part).sum::<f64>().sqrt()
}

#[derive(Default)]
pub struct Local {
    pub slope: Position,
    /// The negated Hessian.
    pub curvature: [Position; MOST_PARAMETERS],
}

impl Local {
    pub fn gain(&self, step: &Position) -> f64 {
        let bend = |i: usize| self.curvature[i].iter().zip(step).map(|(entry, part)| entry * part).sum::<f64>();
        (0..MOST_PARAMETERS).filter(|&i| step[i] != 0.0).map(|i| step[i] * (self.slope[i] - bend(i) / 2.0)).sum()
    }

    /// Moves the `free` coordinates by at most about `radius`. One that would leave `room` stops at its edge.
    pub fn best_step(&self, mut free: Vec<usize>, room: &[[f64; 2]], radius: f64) -> Position {
        let mut held = Position::default();
        loop {
            let step = self.within(&free, &held, radius);
            // The share of the step that each coordinate has room for.
            let share = |&i: &usize| if step[i] == 0.0 { 1.0 } else { step[i].clamp(room[i][0], room[i][1]) / step[i] };
            let tightest = free.iter().map(|i| (*i, share(i))).min_by(|one, other| one.1.total_cmp(&other.1));
            let Some((blocked, _)) = tightest.filter(|(_, share)| *share < 1.0) else { return step };
            held[blocked] = step[blocked].clamp(room[blocked][0], room[blocked][1]);
            free.retain(|&i| i != blocked);
        }
    }

    /// The step with the least damping that keeps it within `radius`.
    fn within(&self, free: &[usize], held: &Position, radius: f64) -> Position {
        let fits = |damping| {
            self.damped(free, held, damping)
                .filter(|step| free.iter().map(|&i| step[i].powi(2)).sum::<f64>() <= radius * radius)
        };
        let mut too_little = 1e-7;
        if let Some(step) = fits(too_little) {
            return step;
        }
        let (mut enough, mut best) = (1e13, *held);
        for _ in 0..11 {
            let damping = f64::sqrt(too_little * enough);
            match fits(damping) {
                Some(step) => (enough, best) = (damping, step),
                None => too_little = damping,
            }
        }
        best
    }

    /// Solves (curvature + damping) · step = slope by elimination, unless that matrix is not positive definite.
    fn damped(&self, free: &[usize], held: &Position, damping: f64) -> Option<Position> {
        let count = free.len();
        let mut rows = [[0.0; MOST_PARAMETERS + 1]; MOST_PARAMETERS];
        for (row, &i) in free.iter().enumerate() {
            free.iter().enumerate().for_each(|(column, &j)| rows[row][column] = self.curvature[i][j]);
            rows[row][row] += damping;
            rows[row][count] =
                self.slope[i] - self.curvature[i].iter().zip(held).map(|(entry, part)| entry * part).sum::<f64>();
        }
        for pivot in 0..count {
            let leading = rows[pivot];
            if leading[pivot] <= 0.0 {
                return None;
            }
            for row in &mut rows[pivot + 1..count] {
                let factor = row[pivot] / leading[pivot];
                (pivot..=count).for_each(|column| row[column] -= factor * leading[column]);
            }
        }
        let mut step = *held;
        for row in (0..count).rev() {
            let later: f64 = (row + 1..count).map(|column| rows[row][column] * step[free[column]]).sum();
            step[free[row]] = (rows[row][count] - later) / rows[row][row];
        }
        Some(step)
    }
}
