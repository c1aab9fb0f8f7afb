//! Rows of two-option tasks: a press a row, or an event a row.

use anyhow::Result;

use super::Column;
use super::collect::{Collector, FILTERED, UNSELECTED};
use super::events::Event;
use super::fields::{Field, Values};
use super::history::Record;
use super::number::is_missing;

const NO_CHOICE: &str = "without a choice";

impl<'a> Collector<'a> {
    pub fn add_press<'v>(&mut self, values: &mut Values<'v>) -> Result<()>
    where
        'a: 'v,
    {
        let is_empty = |role| values.text(role).is_empty();
        if is_empty(Column::Choice) && is_empty(Column::Subject) {
            return self.summary.dropped(NO_CHOICE);
        }
        self.enter_subject(values)?;
        if !Self::is_kept(values, false)? {
            return self.summary.dropped(FILTERED);
        }
        // Other subjects' labels count too, so that --subject never changes which one is left.
        let choice = self.choice(values)?;
        let history = &self.histories[self.current];
        if !history.is_selected {
            return self.summary.dropped(UNSELECTED);
        } else if choice.is_none() && (history.is_timed || is_missing(&values.get(&Field::Session))) {
            return self.summary.dropped(NO_CHOICE);
        }
        values.phase = match Self::written_phase(values) {
            Err(_) if choice.is_none() => 0,
            phase => phase?,
        };
        self.enter_session(values)?;
        if !Self::is_kept(values, true)? {
            return self.summary.dropped(FILTERED);
        }
        // Without times, a row without a choice still takes its second.
        let record = self.record(values)?;
        if choice.is_none() {
            return self.summary.dropped(NO_CHOICE);
        }
        let reward = Some(values.text(Column::Reward)).filter(|text| !is_missing(text));
        let reward = reward.map(|text| self.rewards.note(text, &values.row, "reward")).transpose()?;
        self.push(Record { choice, reward, ..record }, values)
    }

    pub fn add_event<'v>(&mut self, values: &mut Values<'v>) -> Result<()>
    where
        'a: 'v,
    {
        let event = self.events.classify(values.text(Column::Event), self.plan);
        if event == Event::Other {
            return self.summary.dropped("other events");
        }
        self.enter_subject(values)?;
        if !self.histories[self.current].is_selected {
            return self.summary.dropped(UNSELECTED);
        }
        let is_kept = matches!(event, Event::Choice(_)) && Self::is_kept(values, false)?;
        values.phase = match Self::written_phase(values) {
            Err(_) if !is_kept => 0,
            phase => phase?,
        };
        self.enter_session(values)?;
        let mut index = None;
        if let Event::Choice(option) = event {
            if is_kept && Self::is_kept(values, true)? {
                let record = self.record(values)?;
                index = Some(self.histories[self.current].run().records.len());
                self.push(Record { choice: Some(option), reward: Some(0), ..record }, values)?;
            } else {
                self.summary.drop_rows(FILTERED, 1);
            }
        }
        let run = self.histories[self.current].run();
        run.pairing.pair(event, values.time, index, &mut run.records, self.plan, &mut self.events);
        Ok(())
    }

    /// Gives the row its place in a session of the current subject.
    fn enter_session(&mut self, values: &mut Values) -> Result<()> {
        let history = &mut self.histories[self.current];
        let stamp = values.stamp()?;
        let is_labelled = values.layout.role(Column::Session).is_some();
        if is_labelled || history.runs.last().is_none_or(|run| run.table != history.table) {
            let (label, runs) = (values.get(&Field::Session), history.runs.len());
            history.enter(&label, values, stamp, true);
            if is_labelled && history.runs.len() > runs {
                values.name(Column::Session)?;
            }
        }
        history.advance(values, stamp)
    }
}
