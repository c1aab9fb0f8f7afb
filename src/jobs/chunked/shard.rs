//! Which of a job's chunks one run takes.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(super) index: usize,
    pub(super) count: usize,
}

impl Shard {
    pub(super) const WHOLE: Self = Self { index: 0, count: 1 };

    pub(super) fn chunks(self, of: usize) -> impl Iterator<Item = usize> {
        (self.index..of).step_by(self.count)
    }

    /// A task's place in its Slurm array, whose numbers may start anywhere and go in steps.
    fn of_slurm(variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let number = |name: &str| variable(&format!("SLURM_ARRAY_TASK_{name}"))?.parse::<usize>().ok();
        let [Some(id), Some(first), Some(last), Some(count)] = ["ID", "MIN", "MAX", "COUNT"].map(number) else {
            return Err("this is no task of a Slurm array: submit it with `sbatch --array=0-7`, or write I/N".into());
        };
        let step = number("STEP").unwrap_or(1).max(1);
        if !(first..=last).contains(&id) || (last - first) / step + 1 != count {
            return Err("the array's numbers have gaps: use an unbroken range such as --array=0-7, or write I/N".into());
        }
        Ok(Self { index: (id - first) / step, count })
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "slurm" {
            return Self::of_slurm(|name| std::env::var(name).ok());
        }
        match text.split_once('/').map(|(index, count)| (index.parse(), count.parse())) {
            Some((Ok(index), Ok(count))) if index < count => Ok(Self { index, count }),
            Some((Ok(_), Ok(count @ 1..))) => Err(format!("shards count from 0, so the last is {}/{count}", count - 1)),
            _ => Err("write I/N, such as 0/4 for the first of four shards, or `slurm`".into()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_array(values: [usize; 5]) -> Result<String, String> {
        let place = |name: &str| ["ID", "MIN", "MAX", "COUNT", "STEP"].iter().position(|end| name.ends_with(end));
        Shard::of_slurm(|name| Some(values[place(name)?].to_string())).map(|shard| shard.to_string())
    }

    #[test]
    fn arrays_may_start_anywhere_and_go_in_steps() {
        assert_eq!(in_array([3, 0, 7, 8, 1]).unwrap(), "3/8");
        assert_eq!(in_array([4, 1, 4, 4, 1]).unwrap(), "3/4");
        assert_eq!(in_array([20, 10, 25, 4, 5]).unwrap(), "2/4");
        assert!(in_array([5, 1, 9, 3, 1]).unwrap_err().contains("gaps"));
        assert!(Shard::of_slurm(|_| None).unwrap_err().contains("sbatch --array"));
    }

    #[test]
    fn shards_count_from_zero() {
        assert_eq!("2/3".parse::<Shard>().unwrap().chunks(9).collect::<Vec<_>>(), [2, 5, 8]);
        assert!("3/3".parse::<Shard>().unwrap_err().contains("2/3"));
        assert!(["0/0", "-1/3", "1", "a/b"].iter().all(|text| text.parse::<Shard>().is_err()));
    }
}
