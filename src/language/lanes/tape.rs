//! The instructions for one kind of row.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::language::kernel::Kernel;
use crate::language::operators::{Binary, Unary};
use crate::language::program::{Address, Id, Node, Stage, Term};

/// The instructions that a kernel keeps in all, about 100 MiB. Further kinds of row are laid out each time they are met.
const MOST_KEPT: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    Unary(Unary),
    Binary(Binary),
    Copy,
    Select,
    /// a·b + c
    MultiplyAdd,
    /// (a − b)·c + d, which is a whole delta rule.
    ScaledDifference,
    Require,
    AddPlain,
    /// Of a − b.
    AddLogLogistic,
    /// The chosen value, then the start and length of all values in [`Tape::lists`].
    AddLogSoftmax,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub code: Code,
    pub result: u32,
    pub operands: [u32; 4],
}

#[derive(Debug, Default)]
pub struct Tape {
    pub instructions: Vec<Instruction>,
    pub lists: Vec<u32>,
    /// The places of the numbers that it takes from the row.
    pub from_data: Vec<usize>,
    /// One past the last register that it uses.
    pub registers: usize,
}

#[derive(Default)]
pub struct Tapes {
    by_decisions: FxHashMap<Vec<u32>, Arc<Tape>>,
    instructions: usize,
}

/// The first register of each sort. Constants come first, from 0.
#[derive(Clone, Copy)]
pub struct Layout {
    pub from_data: usize,
    /// The log-likelihood so far is the first of these two less the logarithm of the second.
    pub sums: usize,
    pub hoisted: usize,
    pub cells: usize,
    pub filters: usize,
    pub temporaries: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operand {
    Register(usize),
    /// What an earlier operation gave.
    Result(usize),
}

/// The constant 0.
const NOTHING: Operand = Operand::Register(0);

#[derive(Clone)]
struct Operation {
    code: Code,
    operands: SmallVec<Operand, 4>,
}

/// A row's operations on the states as they were at its start, and what then becomes of each cell that changes.
#[derive(Default)]
struct Draft {
    operations: Vec<Operation>,
    changes: BTreeMap<usize, Operand>,
}

impl Code {
    fn is_effect(self) -> bool {
        matches!(self, Self::Require | Self::AddPlain | Self::AddLogLogistic | Self::AddLogSoftmax)
    }
}

impl Kernel {
    pub(super) fn layout(&self) -> Layout {
        let sums = self.constants.len() + self.from_data.len();
        let cells = sums + 2 + self.hoisted.len();
        let filters = cells + self.program.cells();
        let temporaries = filters + self.program.filters.len() * self.program.options;
        Layout { from_data: self.constants.len(), sums, hoisted: sums + 2, cells, filters, temporaries }
    }

    /// The register of a node that the body takes from outside.
    pub(super) fn register(&self, layout: &Layout, id: Id) -> usize {
        self.places[id]
            + match self.program.stages[id] {
                Stage::Data => layout.from_data,
                Stage::Parameter => layout.hoisted,
                _ => 0,
            }
    }

    /// The tape for rows with these decisions, unless there is no room to keep it.
    pub(in crate::language) fn kept_tape(&self, decisions: &[u32], record: &[f64]) -> Option<Arc<Tape>> {
        let mut tapes = self.tapes.lock().expect("laying out a tape does not panic");
        if !tapes.by_decisions.contains_key(decisions) && tapes.instructions < MOST_KEPT {
            let tape = self.tape(record);
            tapes.instructions += tape.instructions.len() + decisions.len() + 16;
            tapes.by_decisions.insert(decisions.into(), tape.into());
        }
        tapes.by_decisions.get(decisions).cloned()
    }

    pub(super) fn tape(&self, record: &[f64]) -> Tape {
        let layout = self.layout();
        let mut draft = self.draft(&layout, record);
        draft.fuse();
        draft.allocate(&layout)
    }

    fn draft(&self, layout: &Layout, record: &[f64]) -> Draft {
        let (program, mut draft) = (&self.program, Draft::default());
        let mut known: Vec<Option<Operand>> = vec![None; program.nodes.len()];
        let uniform = |id: Id| program.constant(id).unwrap_or_else(|| record[1 + self.places[id]]);
        let cell = |address: Address| layout.cells + program.cell(address, uniform(address.offset));
        let sum = Operand::Register(layout.sums);
        for &id in &self.body {
            let of = |id: Id| known[id].unwrap_or_else(|| Operand::Register(self.register(layout, id)));
            known[id] = Some(match program.nodes[id] {
                Node::Filter { call, option } => Operand::Register(layout.filters + call * program.options + option),
                Node::Load { address, .. } => {
                    draft.changes.get(&cell(address)).copied().unwrap_or(Operand::Register(cell(address)))
                }
                Node::Unary(operator, x) => draft.push(Code::Unary(operator), [of(x)].into()),
                // The row's decisions often leave one side of a sum at 0.
                Node::Binary(Binary::Add | Binary::Subtract, a, b) if of(b) == NOTHING => of(a),
                Node::Binary(Binary::Add, a, b) if of(a) == NOTHING => of(b),
                Node::Binary(operator, a, b) => draft.push(Code::Binary(operator), [of(a), of(b)].into()),
                Node::Select(condition, a, b) if program.stages[condition].is_uniform() => {
                    of(if uniform(condition) == 0.0 { b } else { a })
                }
                Node::Select(condition, a, b) => draft.push(Code::Select, [of(condition), of(a), of(b)].into()),
                Node::Pick(position, ref values) => of(values[uniform(position) as usize]),
                Node::Store { address, value, guard } if uniform(guard) != 0.0 => {
                    draft.changes.insert(cell(address), of(value));
                    continue;
                }
                Node::Require { holds, guard, .. } if uniform(guard) != 0.0 => {
                    draft.push(Code::Require, [of(holds), sum].into())
                }
                Node::Score { ref term, counted, .. } if uniform(counted) != 0.0 => {
                    let (code, last) = match term {
                        Term::Plain(_) => (Code::AddPlain, Some(sum)),
                        Term::LogLogistic(_) => (Code::AddLogLogistic, Some(NOTHING)),
                        Term::LogSoftmax { .. } => (Code::AddLogSoftmax, None),
                    };
                    draft.push(code, term.operands().map(of).chain(last).collect())
                }
                _ => continue,
            });
        }
        draft.changes.retain(|&cell, value| *value != Operand::Register(cell));
        draft
    }
}

impl Draft {
    fn push(&mut self, code: Code, operands: SmallVec<Operand, 4>) -> Operand {
        self.operations.push(Operation { code, operands });
        Operand::Result(self.operations.len() - 1)
    }

    /// How often each operation's result is used. An effect counts as used once, and what has no use uses nothing.
    fn uses(&self) -> Vec<usize> {
        let mut uses: Vec<usize> = self.operations.iter().map(|operation| operation.code.is_effect().into()).collect();
        let count = |uses: &mut [usize], operand: &Operand| {
            if let Operand::Result(index) = *operand {
                uses[index] += 1;
            }
        };
        self.changes.values().for_each(|operand| count(&mut uses, operand));
        for (index, operation) in self.operations.iter().enumerate().rev() {
            if uses[index] > 0 {
                operation.operands.iter().for_each(|operand| count(&mut uses, operand));
            }
        }
        uses
    }

    /// Joins operations to those that alone use them, since each pass over the lanes costs a load and a store.
    fn fuse(&mut self) {
        let uses = self.uses();
        for index in 0..self.operations.len() {
            let inner = |operand: Operand, code: Code| match operand {
                Operand::Result(at) if uses[at] == 1 && self.operations[at].code == code => {
                    Some(&self.operations[at].operands[..])
                }
                _ => None,
            };
            let Operation { code, operands } = &self.operations[index];
            let orders = || [[operands[0], operands[1]], [operands[1], operands[0]]].into_iter();
            let fused = match code {
                Code::Binary(Binary::Multiply) => orders().find_map(|[gap, factor]| {
                    let gap = inner(gap, Code::Binary(Binary::Subtract))?;
                    Some((Code::ScaledDifference, [gap[0], gap[1], factor, NOTHING].into()))
                }),
                Code::Binary(Binary::Add) => {
                    orders().find_map(|[product, addend]| match inner(product, Code::ScaledDifference) {
                        Some(&[a, b, factor, NOTHING]) => Some((Code::ScaledDifference, [a, b, factor, addend].into())),
                        _ => inner(product, Code::Binary(Binary::Multiply))
                            .map(|factors| (Code::MultiplyAdd, [factors[0], factors[1], addend].into())),
                    })
                }
                Code::AddLogLogistic => inner(operands[0], Code::Binary(Binary::Subtract))
                    .map(SmallVec::from)
                    .or_else(|| inner(operands[0], Code::Unary(Unary::Negate)).map(|x| [NOTHING, x[0]].into()))
                    .map(|gap| (Code::AddLogLogistic, gap)),
                _ => None,
            };
            if let Some((code, operands)) = fused {
                self.operations[index] = Operation { code, operands };
            }
        }
    }

    /// Gives each result a register: its cell, where nothing needs the cell's old value any more, or else a free one.
    fn allocate(mut self, layout: &Layout) -> Tape {
        let mut cell_of: FxHashMap<usize, usize> = FxHashMap::default();
        for (cell, value) in self.changes.clone() {
            let index = match value {
                Operand::Result(index) if !cell_of.contains_key(&index) => index,
                _ => {
                    let copy = self.push(Code::Copy, [value].into());
                    self.changes.insert(cell, copy);
                    self.operations.len() - 1
                }
            };
            cell_of.insert(index, cell);
        }
        let mut uses = self.uses();
        let used: Vec<usize> = (0..uses.len()).filter(|&index| uses[index] > 0).collect();
        let mut last_read: BTreeMap<usize, usize> = BTreeMap::new();
        for (index, operand) in
            used.iter().flat_map(|&index| self.operations[index].operands.iter().map(move |one| (index, one)))
        {
            if let Operand::Register(register) = *operand {
                last_read.insert(register, index);
            }
        }

        let from_data = last_read.range(layout.from_data..layout.sums).map(|(register, _)| register - layout.from_data);
        let mut tape = Tape { from_data: from_data.collect(), registers: layout.temporaries, ..Tape::default() };
        let (mut registers, mut free, mut late) = (vec![0; uses.len()], Vec::new(), Vec::new());
        for index in used {
            let Operation { code, operands } = &self.operations[index];
            let register = |operand: &Operand| match *operand {
                Operand::Register(register) => register as u32,
                Operand::Result(source) => {
                    uses[source] -= 1;
                    free.extend((uses[source] == 0).then_some(registers[source]));
                    registers[source] as u32
                }
            };
            let mut operands: Vec<u32> = operands.iter().map(register).collect();
            if *code == Code::AddLogSoftmax {
                let list = [tape.lists.len() as u32, operands.len() as u32 - 1];
                tape.lists.extend(operands.splice(1.., list));
            }
            let cell = cell_of.get(&index).copied();
            registers[index] = match cell.filter(|cell| last_read.get(cell).is_none_or(|&read| read <= index)) {
                Some(cell) => cell,
                None if code.is_effect() => layout.sums,
                None => free.pop().unwrap_or_else(|| {
                    tape.registers += 1;
                    tape.registers - 1
                }),
            };
            let (result, operands) =
                (registers[index] as u32, std::array::from_fn(|at| operands.get(at).copied().unwrap_or(0)));
            tape.instructions.push(Instruction { code: *code, result, operands });
            let copy = |cell| Instruction { code: Code::Copy, result: cell as u32, operands: [result, 0, 0, 0] };
            late.extend(cell.filter(|&cell| cell != registers[index]).map(copy));
        }
        tape.instructions.extend(late);
        tape
    }
}
