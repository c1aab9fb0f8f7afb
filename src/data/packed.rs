//! A step as it is saved and hashed: without the names of its fields, which would treble its size.

use super::{Role, Step};

pub(super) type Packed = (f64, f64, u32, u8, bool, Option<u8>, f64, Option<u8>, Option<f64>, Option<bool>, Role);

impl From<Step> for Packed {
    fn from(Step { dt, time, session, phase, reset, draw, ratio, choice, estimate, reward, role }: Step) -> Self {
        (dt, time, session, phase, reset, draw, ratio, choice, estimate, reward, role)
    }
}

impl From<Packed> for Step {
    fn from((dt, time, session, phase, reset, draw, ratio, choice, estimate, reward, role): Packed) -> Self {
        Self { dt, time, session, phase, reset, draw, ratio, choice, estimate, reward, role }
    }
}
