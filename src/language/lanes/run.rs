//! The interpreter of tapes.

use std::marker::PhantomData;
use std::num::NonZero;
use std::ptr::NonNull;

use super::real::{Arithmetic, Real};
use super::tape::{Code, Instruction, Layout, Tape};
use crate::language::kernel::{Kernel, Records};
use crate::language::operators::{Binary, Unary};
use crate::math::lanes::{Line, Lines, Select, Simd, SimdBase, SimdFloat};
use crate::vectorised;

/// Cache lines in a register. More would spill a small model from the first-level cache.
const WIDEST: usize = 16;
/// The lines of all registers together, which a large model has narrower ones for.
const MOST_LINES: usize = 1 << 12;
/// The running sums move to f64 before their product can pass 2 to this power, or the sum has a quarter as many terms.
const MOST_BITS: usize = 120;

/// Fills a register with a filter's values: given the row, the call, and the option.
pub type Filters<'a, T> = &'a dyn Fn(usize, usize, usize, &mut [T]);

/// Registers of `width` lines each. A number that all lanes share fills one too, since an index for each operand would
/// cost more than the arithmetic.
struct Machine<T> {
    lines: Lines,
    layout: Layout,
    width: usize,
    number: PhantomData<T>,
}

/// The log-likelihoods so far, but for what the running sums hold.
struct Totals<'a> {
    logliks: &'a mut [f64],
    /// The bits that the running product may still take.
    room: usize,
}

impl Kernel {
    /// The most vectors that [`Kernel::score`] is best given at once.
    pub fn lanes<T: Real>(&self) -> usize {
        T::LANES * (MOST_LINES / (self.layout().temporaries + 16)).clamp(2, WIDEST)
    }

    /// The log-likelihood of each of `count` vectors, given what [`Kernel::hoist`] made of them. It is minus infinity
    /// for an impossible one, and depends on no other vector.
    pub fn score<T: Real>(&self, records: &Records, hoisted: &[f64], count: usize, filters: Filters<T>) -> Vec<f64> {
        let (layout, width) = (self.layout(), count.div_ceil(T::LANES));
        let mut machine = Machine { lines: Lines::zeros(0), layout, width, number: PhantomData };
        machine.reserve(records.tapes.iter().map(|tape| tape.registers).fold(layout.temporaries, usize::max));
        for (register, &id) in self.constants.iter().enumerate() {
            machine.numbers(register).fill(T::narrow(self.program.constant(id).expect("it is one")));
        }
        for (register, values) in (layout.hoisted..).zip(hoisted.chunks_exact(count)) {
            let (lanes, spare) = machine.numbers(register).split_at_mut(count);
            lanes.iter_mut().zip(values).for_each(|(lane, &value)| *lane = T::narrow(value));
            // Zeros could be slow.
            spare.fill(lanes[count - 1]);
        }
        machine.numbers(layout.sums + 1).fill(T::narrow(1.0));
        let mut logliks = vec![0.0; width * T::LANES];
        vectorised!(simd => self.run(Arithmetic(simd, PhantomData), &mut machine, records, filters, &mut logliks));
        logliks.truncate(count);
        logliks.into_iter().map(|total| if total.is_finite() { total } else { f64::NEG_INFINITY }).collect()
    }

    #[inline(always)]
    fn run<T: Real, S: Simd>(
        &self,
        with: Arithmetic<T, S>,
        machine: &mut Machine<T>,
        records: &Records,
        filters: Filters<T>,
        logliks: &mut [f64],
    ) {
        let (layout, options, mut totals) = (machine.layout, self.program.options, Totals { logliks, room: MOST_BITS });
        for (row, (record, &kind)) in records.numbers.chunks_exact(self.record_len()).zip(&records.kinds).enumerate() {
            if record[0] != 0.0 {
                self.restart(machine);
            }
            let made;
            let tape = match records.tapes.get(kind as usize) {
                Some(tape) => tape,
                None => {
                    made = self.tape(record);
                    machine.reserve(made.registers);
                    &made
                }
            };
            for index in 0..layout.temporaries - layout.filters {
                filters(row, index / options, index % options, machine.numbers(layout.filters + index));
            }
            let registers = machine.registers();
            // SAFETY: a tape uses no register past its `registers`, which have been reserved.
            unsafe {
                for &place in &tape.from_data {
                    let (register, value) = (registers.get(layout.from_data + place), with.all(record[1 + place]));
                    (0..registers.width.get()).for_each(|line| register.store::<T, S>(line, value));
                }
                for instruction in &tape.instructions {
                    registers.execute(with, instruction, tape, &mut totals);
                }
            }
        }
        // SAFETY: so have those of the layout.
        unsafe { machine.registers().settle(with, layout.sums, &mut totals) };
    }

    fn restart<T: Real>(&self, machine: &mut Machine<T>) {
        for state in self.states.iter().map(|&state| &self.program.states[state]) {
            for (cell, &id) in (machine.layout.cells + state.start..).zip(&state.initial) {
                let (from, width) = (self.register(&machine.layout, id), machine.width);
                machine.lines.copy_within(from * width..(from + 1) * width, cell * width);
            }
        }
    }
}

/// A register's lines. Unchecked, since checks would cost as much as the arithmetic.
#[derive(Clone, Copy)]
struct Register(NonNull<Line>);

impl Register {
    /// # Safety
    /// `line` must be under the width of the machine that gave this register, which must not have grown since.
    #[inline(always)]
    unsafe fn load<T: Real, S: Simd>(self, with: Arithmetic<T, S>, line: usize) -> T::Line<S> {
        // SAFETY: the caller's, and a line is `T::LANES` plain numbers.
        T::Line::<S>::from_slice(with.0, unsafe {
            std::slice::from_raw_parts(self.0.add(line).cast().as_ptr(), T::LANES)
        })
    }

    /// # Safety
    /// As for [`Register::load`].
    #[inline(always)]
    unsafe fn store<T: Real, S: Simd>(self, line: usize, value: T::Line<S>) {
        // SAFETY: as above, and no other reference to the line is alive.
        value.store_slice(unsafe { std::slice::from_raw_parts_mut(self.0.add(line).cast().as_ptr(), T::LANES) });
    }
}

impl<T: Real> Machine<T> {
    fn reserve(&mut self, registers: usize) {
        if registers * self.width > self.lines.len() {
            let old = std::mem::replace(&mut self.lines, Lines::zeros(registers * self.width));
            self.lines[..old.len()].copy_from_slice(&old);
        }
    }

    #[inline(always)]
    fn numbers(&mut self, register: usize) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.lines[register * self.width..][..self.width])
    }

    #[inline(always)]
    fn registers(&mut self) -> Registers {
        let (start, width) = (NonNull::new(self.lines.start()), NonZero::new(self.width));
        Registers { start: start.expect("it is allocated"), width: width.expect("there are vectors") }
    }
}

/// A machine's registers, until it is next used. The compiler keeps this copy in the processor's own.
#[derive(Clone, Copy)]
struct Registers {
    start: NonNull<Line>,
    width: NonZero<usize>,
}

impl Registers {
    /// # Safety
    /// Here and in the other methods, each register that is named must have been reserved.
    #[inline(always)]
    unsafe fn get(self, register: usize) -> Register {
        // SAFETY: the caller's.
        Register(unsafe { self.start.add(register * self.width.get()) })
    }

    /// Moves the running sums, which are two registers from `first`, to the totals.
    #[inline(always)]
    unsafe fn settle<T: Real, S: Simd>(self, with: Arithmetic<T, S>, first: usize, totals: &mut Totals) {
        for (line, logliks) in totals.logliks.chunks_exact_mut(T::LANES).take(self.width.get()).enumerate() {
            // SAFETY: the caller's.
            let log = unsafe {
                let (sums, products) = (self.get(first), self.get(first + 1));
                let log = sums.load(with, line) - with.ln(products.load(with, line));
                sums.store::<T, S>(line, with.all(0.0));
                products.store::<T, S>(line, with.all(1.0));
                log
            };
            logliks.iter_mut().zip(log.as_slice()).for_each(|(loglik, part)| *loglik += part.widen());
        }
        totals.room = MOST_BITS;
    }

    #[inline(always)]
    unsafe fn execute<T: Real, S: Simd>(
        self,
        with: Arithmetic<T, S>,
        instruction: &Instruction,
        tape: &Tape,
        totals: &mut Totals,
    ) {
        let (Instruction { code, result, operands }, width, zero) = (instruction, self.width.get(), with.all(0.0));
        // SAFETY, here and below: the caller's.
        let register = |register: u32| unsafe { self.get(register as usize) };
        let out = register(*result);
        macro_rules! make_room {
            ($bits:literal) => {{
                if totals.room < $bits {
                    unsafe { self.settle(with, *result as usize, totals) };
                }
                totals.room -= $bits;
            }};
        }
        macro_rules! each {
            ($($operand:ident $index:literal),+ => $value:expr) => {{
                $(let $operand = register(operands[$index]);)+
                for line in 0..width {
                    $(let $operand = unsafe { $operand.load(with, line) };)+
                    let value = $value;
                    unsafe { out.store::<T, S>(line, value) };
                }
            }};
        }
        macro_rules! add {
            (|$line:ident| $term_and_divisor:expr) => {{
                let products = register(result + 1);
                for $line in 0..width {
                    let (term, divisor) = $term_and_divisor;
                    unsafe { out.store::<T, S>($line, out.load(with, $line) + term) };
                    unsafe { products.store::<T, S>($line, products.load(with, $line) * divisor) };
                }
            }};
        }
        match *code {
            Code::Copy => each!(x 0 => x),
            Code::Select => each!(condition 0, a 1, b 2 => condition.simd_eq(zero).select(b, a)),
            Code::MultiplyAdd => each!(a 0, b 1, c 2 => a.mul_add(b, c)),
            Code::ScaledDifference => each!(a 0, b 1, c 2, d 3 => (a - b).mul_add(c, d)),
            Code::Unary(Unary::Negate) => each!(x 0 => -x),
            Code::Unary(Unary::Not) => each!(x 0 => with.truth(x.simd_eq(zero))),
            Code::Unary(Unary::Exp) => each!(x 0 => with.exp(x)),
            Code::Unary(Unary::Log) => each!(x 0 => with.ln(x)),
            Code::Unary(Unary::Sqrt) => each!(x 0 => x.sqrt()),
            Code::Unary(Unary::Abs) => each!(x 0 => x.abs()),
            Code::Unary(Unary::Sign) => each!(x 0 => with.sign(x)),
            Code::Unary(Unary::Floor) => each!(x 0 => x.floor()),
            Code::Unary(Unary::Logistic) => each!(x 0 => with.all(1.0) / (with.exp(-x) + with.all(1.0))),
            Code::Unary(Unary::Logit) => each!(x 0 => with.ln(x / (with.all(1.0) - x))),
            Code::Unary(Unary::NormalCdf) => each!(x 0 => with.normal_cdf(x)),
            Code::Unary(Unary::LogLogistic) => each!(x 0 => with.log_logistic(x)),
            Code::Unary(Unary::LogNormalCdf) => each!(x 0 => with.log_normal_cdf(x)),
            Code::Binary(Binary::Add) => each!(a 0, b 1 => a + b),
            Code::Binary(Binary::Subtract) => each!(a 0, b 1 => a - b),
            Code::Binary(Binary::Multiply) => each!(a 0, b 1 => a * b),
            Code::Binary(Binary::Divide) => each!(a 0, b 1 => a / b),
            Code::Binary(Binary::Power) => each!(a 0, b 1 => with.power(a, b)),
            Code::Binary(Binary::Min) => each!(a 0, b 1 => with.min(a, b)),
            Code::Binary(Binary::Max) => each!(a 0, b 1 => with.max(a, b)),
            Code::Binary(Binary::Less) => each!(a 0, b 1 => with.truth(a.simd_lt(b))),
            Code::Binary(Binary::LessOrEqual) => each!(a 0, b 1 => with.truth(a.simd_le(b))),
            Code::Binary(Binary::Greater) => each!(a 0, b 1 => with.truth(a.simd_gt(b))),
            Code::Binary(Binary::GreaterOrEqual) => each!(a 0, b 1 => with.truth(a.simd_ge(b))),
            Code::Binary(Binary::Equal) => each!(a 0, b 1 => with.truth(a.simd_eq(b))),
            Code::Binary(Binary::NotEqual) => each!(a 0, b 1 => with.truth(!a.simd_eq(b))),
            Code::Binary(Binary::And) => each!(a 0, b 1 => with.truth(!(a.simd_eq(zero) | b.simd_eq(zero)))),
            Code::Binary(Binary::Or) => each!(a 0, b 1 => with.truth(!(a.simd_eq(zero) & b.simd_eq(zero)))),
            Code::Require => each!(holds 0, sum 1 => holds.simd_eq(zero).select(with.all(f64::NAN), sum)),
            Code::AddPlain => {
                make_room!(4);
                each!(term 0, sum 1 => sum + term)
            }
            Code::AddLogLogistic => {
                make_room!(4);
                let (a, b) = (register(operands[0]), register(operands[1]));
                add!(|line| {
                    let x = unsafe { a.load(with, line) - b.load(with, line) };
                    (x.simd_gt(zero).select(zero, x), with.small_exp(-x.abs()) + with.all(1.0))
                })
            }
            Code::AddLogSoftmax => {
                // Its sum is at most its 64 options.
                make_room!(6);
                let list = &tape.lists[operands[1] as usize..][..operands[2] as usize];
                let chosen = register(operands[0]);
                add!(|line| {
                    let (chosen, mut total) = (unsafe { chosen.load(with, line) }, zero);
                    let mut peak = chosen;
                    for &value in list {
                        peak = peak.max(unsafe { register(value).load(with, line) });
                    }
                    for &value in list {
                        let gap = unsafe { register(value).load(with, line) } - peak;
                        total += with.keeping_nan(gap, with.small_exp(gap));
                    }
                    (chosen - peak, total)
                })
            }
        }
    }
}
