//! A model that responds one step at a time.

use super::Player;
use crate::data::{LEFT, MOST_OPTIONS, RIGHT, Step, Subject, Task};
use crate::math::newton::Coefficients;
use crate::math::random::Stream;
use crate::model::mixture::Mixture;
use crate::model::rules::Situation;
use crate::model::{Filter, Rule};

pub struct Agent {
    task: Task,
    options: usize,
    filters: Vec<Box<dyn Filter>>,
    mixture: Option<Mixture>,
    rule: &'static dyn Rule,
    coefficients: Coefficients,
    lead: f64,
    previous: f64,
    stream: Stream,
}

impl Agent {
    pub fn new(Player { model, vector, variant }: Player, frame: &Subject, stream: Stream) -> Self {
        let filter =
            |index: usize| model.experts[index].filter(&vector[model.expert_slots(index)], frame.task, variant);
        Self {
            task: frame.task,
            options: frame.options(),
            filters: (0..model.experts.len()).map(filter).collect(),
            mixture: model.gamma_slot().map(|slot| Mixture::new(vector[slot], variant.evidence, model.lesion)),
            rule: model.rule,
            coefficients: model.coefficients(vector),
            lead: 0.0,
            previous: 0.0,
            stream,
        }
    }

    /// Replaces the step's response with a sampled one. Returns the probability of option 0, and the
    /// log-probability of the response.
    pub fn respond(&mut self, step: &mut Step) -> (f64, f64) {
        let values = self.values(step);
        let situation = Situation { values: &values[..self.options], previous: self.previous, phase: step.phase };
        // An estimate before any draw is where the block starts from, and no response to anything.
        if step.has_response() && (self.task == Task::Presses || step.draw.is_some()) {
            self.rule.respond(self.coefficients, &situation, step, &mut self.stream);
        }
        let chance = self.rule.log_chances(self.coefficients, &situation)[0].exp();
        (chance, self.rule.log_probability(self.coefficients, &situation, step))
    }

    pub fn learn(&mut self, step: &Step) {
        let mut logs = [0.0; 2];
        self.filters.iter_mut().zip(&mut logs).for_each(|(filter, log)| *log = filter.learn(step));
        if let Some(mixture) = self.mixture.filter(|_| step.outcome().is_some()) {
            self.lead = mixture.lead_after(self.lead, logs[0], logs[1]);
        }
        match step.choice {
            Some(LEFT) => self.previous = 1.0,
            Some(RIGHT) => self.previous = -1.0,
            _ => {}
        }
    }

    fn values(&mut self, step: &Step) -> [f64; MOST_OPTIONS] {
        if step.reset {
            self.filters.iter_mut().for_each(|filter| filter.reset());
            (self.lead, self.previous) = (0.0, 0.0);
        }
        let mut values = [[0.0; MOST_OPTIONS]; 2];
        for (filter, values) in self.filters.iter_mut().zip(&mut values) {
            filter.predict(step, &mut values[..self.options]);
        }
        let [first, second] = values;
        let Some(mixture) = self.mixture else { return first };
        let weight = mixture.weight(self.lead, step.phase);
        std::array::from_fn(|option| second[option] + weight * (first[option] - second[option]))
    }
}
