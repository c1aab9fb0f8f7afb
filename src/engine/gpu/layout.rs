//! The structs that the shaders read. A test compares their layout with naga's.

use bytemuck::{Pod, Zeroable};

use crate::engine::tile::Setting;
use crate::math::lanes::LANES;
use crate::model::Series;
use crate::model::experts::beads::log_odds;

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Launch {
    pub first_job: u32,
    pub end_job: u32,
    pub budget: u32,
    pub canary: u32,
    pub shape: [u32; 4],
    pub plane: [u32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Account {
    pub reported: u32,
    pub finished: u32,
    pub spent: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Step {
    pub since: [f32; 2],
    pub rank: [u32; 2],
    pub dt: f32,
    pub flags: u32,
    pub log_odds: f32,
    pub estimate: f32,
    pub press_step: u32,
    pub press_wins: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Job {
    pub parameters: [f32; 4],
    pub first_step: u32,
    pub step_count: u32,
    pub options: u32,
    pub lever: u32,
    pub first_press: u32,
    pub press_count: u32,
    pub trace: u32,
    pub table: u32,
    pub constants: u32,
    pub cursor: u32,
    pub state: u32,
    pub spare: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Item {
    pub start: [f32; 3],
    pub tolerance: f32,
    pub low: [f32; 3],
    pub forgetting: f32,
    pub high: [f32; 3],
    pub gain: f32,
    pub lesion: f32,
    pub first_step: u32,
    pub step_count: u32,
    pub options: u32,
    pub first: u32,
    pub second: u32,
    pub spare: [u32; 2],
}

/// Words of state and of results for each job of `rule.wgsl`, and of state for `plane.wgsl` and `fold.wgsl`.
pub const RULE_STATE: usize = 26;
pub const RULE_RESULTS: usize = 6;
pub const PLANE_STATE: usize = 34;
pub const FOLD_STATE: usize = 3;

/// Under this, a predicted gain is lost in the rounding of f32.
const LEAST_TOLERANCE: f64 = 1e-4;

impl Job {
    pub fn new(series: &Series, first_step: u32, trace: u32, lever: usize) -> Self {
        Self {
            first_step,
            step_count: series.steps.len() as u32,
            options: series.options as u32,
            lever: lever as u32,
            first_press: (lever * series.presses[0].len()) as u32,
            press_count: series.presses[lever].len() as u32,
            trace,
            ..Self::default()
        }
    }
}

impl Item {
    pub fn new(series: &Series, first_step: u32, setting: &Setting, [first, second]: [u32; 2]) -> Self {
        let narrow = |values: [f64; 3]| values.map(|value| value as f32);
        let (limits, mixture) = (&setting.limits, setting.mixture);
        Self {
            start: narrow(limits.start),
            tolerance: limits.tolerance.max(LEAST_TOLERANCE) as f32,
            low: narrow(limits.low),
            forgetting: mixture.map_or(0.0, |mixture| 1.0 - mixture.gamma) as f32,
            high: narrow(limits.high),
            gain: mixture.map_or(0.0, |mixture| mixture.gain) as f32,
            lesion: mixture.and_then(|mixture| mixture.lesion).unwrap_or(-1.0) as f32,
            first_step,
            step_count: series.steps.len() as u32,
            options: series.options as u32,
            first,
            second,
            spare: [0; 2],
        }
    }
}

pub fn steps_of(series: &Series) -> Vec<Step> {
    // Longer than any history, and small enough for any product to stay finite.
    let seconds = |value: f64| value.min(1e15) as f32;
    let mut rank = [0; 2];
    let mut steps: Vec<Step> = Vec::with_capacity(series.steps.len());
    for (index, step) in series.steps.iter().enumerate() {
        let (flags, bit) = (series.flags[index / LANES], |bits: u8| bits >> (index % LANES) & 1 == 1);
        let facts = [
            step.reset,
            bit(flags.learned),
            bit(flags.second_phase),
            bit(flags.scored),
            step.reward == Some(true),
            bit(flags.after_left),
            bit(flags.after_right),
            step.draw.is_some(),
        ];
        let facts = facts.into_iter().rev().fold(0, |bits, fact| bits << 1 | u8::from(fact));
        steps.push(Step {
            since: [0, 1].map(|lever| seconds(series.since[lever][index])),
            rank,
            dt: seconds(step.dt),
            flags: u32::from_le_bytes([facts, step.choice.unwrap_or(0), step.draw.unwrap_or(0), 0]),
            log_odds: log_odds(step) as f32,
            estimate: step.estimate.unwrap_or(0.0) as f32,
            ..Step::default()
        });
        if let Some((lever, _)) = step.outcome() {
            rank[lever] += 1;
        }
    }
    let mut entries = steps.iter_mut();
    for presses in &series.presses {
        let mut wins = 0;
        for ((index, press), entry) in presses.iter().enumerate().zip(&mut entries) {
            let pays = |ahead: usize| u32::from(presses.get(index + ahead).is_none_or(|press| press.reward));
            let rewards = (0..8).map(|ahead| pays(ahead) << ahead).sum::<u32>();
            (entry.press_step, entry.press_wins) = (press.step, wins << 8 | rewards);
            wins += u32::from(press.reward);
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;
    use crate::engine::gpu::{shaders, source};

    /// The size of a struct, and the name and offset of each member.
    type Layout = (usize, Vec<(String, usize)>);

    macro_rules! layout {
        ($name:ident: $($field:ident)+) => {
            (stringify!($name), (size_of::<$name>(), vec![$((stringify!($field).into(), offset_of!($name, $field))),+]))
        };
    }

    #[test]
    fn structs_and_strides_are_laid_out_as_the_shaders_expect() {
        let structs: [(&str, Layout); 5] = [
            layout!(Launch: first_job end_job budget canary shape plane),
            layout!(Account: reported finished spent),
            layout!(Step: since rank dt flags log_odds estimate press_step press_wins),
            layout!(Job: parameters first_step step_count options lever first_press press_count trace table constants cursor state spare),
            layout!(Item: start tolerance low forgetting high gain lesion first_step step_count options first second spare),
        ];
        let mut compared = std::collections::HashSet::new();
        for shader in shaders() {
            let module = naga::front::wgsl::parse_str(&source(shader))
                .unwrap_or_else(|error| panic!("{}: {error}", shader.name));
            for (_, kind) in module.types.iter() {
                let host = structs.iter().find(|(name, _)| Some(*name) == kind.name.as_deref());
                if let (Some((name, host)), naga::TypeInner::Struct { members, span }) = (host, &kind.inner) {
                    let members = members.iter().map(|member| (member.name.clone().unwrap(), member.offset as usize));
                    assert_eq!(&(*span as usize, members.collect()), host, "{name}");
                    compared.insert(name);
                }
            }
            if let Some((_, words)) =
                module.constants.iter().find(|(_, one)| one.name.as_deref() == Some("STATE_WORDS"))
            {
                let host = if shader.name == "plane" { PLANE_STATE } else { RULE_STATE };
                assert_eq!(
                    module.global_expressions[words.init],
                    naga::Expression::Literal(naga::Literal::U32(host as u32))
                );
            }
        }
        assert_eq!(compared.len(), structs.len());
    }
}
