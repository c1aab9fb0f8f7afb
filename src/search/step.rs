//! The best step of a quadratic model within a trust radius and a box.

use nalgebra::{DMatrix, DVector, SymmetricEigen};

use crate::model::Vector;

/// A place on the scales of the searched parameters, or a step along them.
pub type Position = Vector;

pub fn distance(one: &Position, other: &Position) -> f64 {
    one.iter().zip(other).map(|(one, other)| (one - other).powi(2)).sum::<f64>().sqrt()
}

pub struct Quadratic {
    pub slope: DVector<f64>,
    /// The negated Hessian.
    pub curvature: DMatrix<f64>,
}

/// The curvature along some coordinates, in the form in which a step for any damping is cheap.
pub struct Face {
    free: Vec<usize>,
    /// Absent where there is nothing to move.
    eigen: Option<SymmetricEigen<f64, nalgebra::Dyn>>,
}

impl Quadratic {
    pub fn flat(axes: usize) -> Self {
        Self { slope: DVector::zeros(axes), curvature: DMatrix::zeros(axes, axes) }
    }

    fn bend(&self, axis: usize, step: &Position) -> f64 {
        self.curvature.column(axis).iter().zip(step).map(|(entry, part)| entry * part).sum()
    }

    pub fn gain(&self, step: &Position) -> f64 {
        (0..step.len()).map(|axis| step[axis] * (self.slope[axis] - self.bend(axis, step) / 2.0)).sum()
    }

    /// The curvature after a step that has led to this slope, by the symmetric rank-one update, which unlike BFGS can
    /// follow a saddle (Nocedal and Wright 2006, section 6.2).
    pub fn updated(&self, step: &Position, slope: &DVector<f64>, pinned: &[bool]) -> DMatrix<f64> {
        let missed = |axis: usize| self.slope[axis] - slope[axis] - self.bend(axis, step);
        let missed = DVector::from_fn(step.len(), |axis, _| if pinned[axis] { 0.0 } else { missed(axis) });
        let step = DVector::from_column_slice(step);
        let along = missed.dot(&step);
        // The update would blow up where what was missed lies nearly across the step.
        match along.abs() > 0.01 * missed.norm() * step.norm() {
            true => &self.curvature + &missed * missed.transpose() / along,
            false => self.curvature.clone(),
        }
    }

    pub fn face(&self, free: Vec<usize>) -> Face {
        let part = DMatrix::from_fn(free.len(), free.len(), |row, column| self.curvature[(free[row], free[column])]);
        Face { eigen: (!free.is_empty()).then(|| part.try_symmetric_eigen(f64::EPSILON, 1000)).flatten(), free }
    }

    /// Moves a face's coordinates by at most about `radius`. One that would leave `room` stops at its edge.
    pub fn best_step(&self, face: &Face, room: &[[f64; 2]], radius: f64) -> Position {
        let (mut held, mut smaller) = (smallvec::from_elem(0.0, room.len()), None);
        loop {
            let face = smaller.as_ref().unwrap_or(face);
            let step = self.within(face, held.clone(), radius);
            // The share of the step that each coordinate has room for.
            let share = |&i: &usize| if step[i] == 0.0 { 1.0 } else { step[i].clamp(room[i][0], room[i][1]) / step[i] };
            let tightest = face.free.iter().map(|i| (*i, share(i))).min_by(|one, other| one.1.total_cmp(&other.1));
            let Some((blocked, _)) = tightest.filter(|(_, share)| *share < 1.0) else { return step };
            held[blocked] = step[blocked].clamp(room[blocked][0], room[blocked][1]);
            smaller = Some(self.face(face.free.iter().copied().filter(|&i| i != blocked).collect()));
        }
    }

    /// Solves (curvature + damping) · step = slope, with about the least damping that makes that matrix positive
    /// definite and keeps the step within `radius` (Levenberg and Marquardt).
    fn within(&self, Face { free, eigen }: &Face, mut step: Position, radius: f64) -> Position {
        let Some(SymmetricEigen { eigenvectors, eigenvalues }) = eigen else { return step };
        let slope: Position = free.iter().map(|&axis| self.slope[axis] - self.bend(axis, &step)).collect();
        let along: Position =
            eigenvectors.column_iter().map(|vector| vector.iter().zip(&slope).map(|(a, b)| a * b).sum()).collect();
        let parts = |damping: f64| along.iter().zip(eigenvalues).map(move |(slope, bend)| slope / (bend + damping));
        let fits = |damping: f64| {
            eigenvalues.min() + damping > 0.0 && parts(damping).map(|part| part * part).sum::<f64>() <= radius * radius
        };
        let (mut too_little, mut enough) = (1e-7, 1e13);
        if fits(too_little) {
            enough = too_little;
        }
        for _ in 0..11 {
            let damping = f64::sqrt(too_little * enough);
            *(if fits(damping) { &mut enough } else { &mut too_little }) = damping;
        }
        for (row, &axis) in free.iter().enumerate().filter(|_| fits(enough)) {
            step[axis] = eigenvectors.row(row).iter().zip(parts(enough)).map(|(entry, part)| entry * part).sum();
        }
        step
    }
}

#[test]
fn updates_along_enough_steps_find_the_curvature_of_a_saddle() {
    let truth = DMatrix::from_row_slice(3, 3, &[2.0, 0.5, -1.0, 0.5, -3.0, 0.2, -1.0, 0.2, 0.7]);
    let mut model = Quadratic { slope: DVector::from_element(3, 1.0), curvature: DMatrix::identity(3, 3) };
    for step in [[1.0, 0.2, 0.0], [0.3, -1.0, 0.1], [0.0, 0.4, 2.0]] {
        let slope = &model.slope - &truth * DVector::from_column_slice(&step);
        model = Quadratic { curvature: model.updated(&step[..].into(), &slope, &[false; 3]), slope };
    }
    assert!((model.curvature - truth).amax() < 1e-12);
}
