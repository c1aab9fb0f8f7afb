// For filters that a whole workgroup runs: its one reduction, and numbers beyond the range of f32.

struct Tally {
    sums: vec4f,
    more_sums: vec4f,
    total: f32,
    peaks: vec2f,
}

// The numbers of a tally that are summed, and all of them. An odd stride keeps threads in different banks.
const SUMS = 9u;
const NUMBERS = 11u;

var<workgroup> tallies: array<f32, NUMBERS * WORKGROUP>;
var<workgroup> reduced: array<f32, NUMBERS>;
var<workgroup> shared_cursor: u32;
var<workgroup> broken_threads: atomic<u32>;

fn put_four(place: u32, four: vec4f) {
    tallies[place] = four.x;
    tallies[place + 1u] = four.y;
    tallies[place + 2u] = four.z;
    tallies[place + 3u] = four.w;
}

// Every thread gets the same result, summed in the same order on every device. Peaks are at least 0.
fn reduce(thread: u32, own: Tally) -> Tally {
    put_four(NUMBERS * thread, own.sums);
    put_four(NUMBERS * thread + 4u, own.more_sums);
    tallies[NUMBERS * thread + 8u] = own.total;
    tallies[NUMBERS * thread + 9u] = own.peaks.x;
    tallies[NUMBERS * thread + 10u] = own.peaks.y;
    workgroupBarrier();
    if thread < NUMBERS {
        var parts = vec4f();
        for (var at = thread; at < NUMBERS * WORKGROUP; at += 4u * NUMBERS) {
            let four = vec4f(tallies[at], tallies[at + NUMBERS], tallies[at + 2u * NUMBERS], tallies[at + 3u * NUMBERS]);
            parts = select(max(parts, four), parts + four, thread < SUMS);
        }
        let peak = max(max(parts.x, parts.y), max(parts.z, parts.w));
        reduced[thread] = select(peak, (parts.x + parts.y) + (parts.z + parts.w), thread < SUMS);
    }
    let r = workgroupUniformLoad(&reduced);
    return Tally(vec4f(r[0], r[1], r[2], r[3]), vec4f(r[4], r[5], r[6], r[7]), r[8], vec2f(r[9], r[10]));
}

fn load_cursor(job: Job, thread: u32) -> u32 {
    if thread == 0u {
        shared_cursor = state[job.cursor];
    }
    return workgroupUniformLoad(&shared_cursor);
}

fn leave(job: Job, thread: u32, cursor: u32, finished: bool, spent: u32) {
    if !loops_are_whole() {
        atomicAdd(&broken_threads, 1u);
    }
    workgroupBarrier();
    if thread == 0u && atomicLoad(&broken_threads) == 0u {
        state[job.cursor] = cursor;
        report(finished, spent);
    }
}

// mantissa * 2^exponent. A long run of one outcome leaves weights that no float holds, and a reversal needs them.
struct Wide {
    mantissa: f32,
    exponent: i32,
}

// The exponent of 0. Two of them can be added without overflow.
const NEVER = -500000000;

// 0 below the normal range.
fn powers_of_two(exponents: vec4i) -> vec4f {
    return bitcast<vec4f>(clamp(exponents + 127, vec4i(0), vec4i(254)) << vec4u(23u));
}

fn power_of_two(exponent: i32) -> f32 {
    return powers_of_two(vec4i(exponent)).x;
}

fn exponents_of(x: vec4f) -> vec4i {
    return (bitcast<vec4i>(x) >> vec4u(23u)) - 127;
}

// x * 2^exponent with a mantissa from 1 up to 2, for x >= 0.
fn wide(x: f32, exponent: i32) -> Wide {
    if x < 2e-38 || exponent <= NEVER / 2 {
        return Wide(1.0, NEVER);
    }
    let own = exponents_of(vec4f(x)).x;
    return Wide(x * power_of_two(-own), exponent + own);
}

fn wide_exp2(power: f32) -> Wide {
    let whole = floor(max(power, f32(NEVER)));
    return wide(exp2(max(power - whole, 0.0)), i32(whole));
}

fn narrow(x: Wide) -> f32 {
    return x.mantissa * power_of_two(x.exponent);
}

fn wide_product(a: Wide, b: Wide) -> Wide {
    return wide(a.mantissa * b.mantissa, a.exponent + b.exponent);
}

fn wide_sum(a: Wide, b: Wide) -> Wide {
    let top = max(a.exponent, b.exponent);
    return wide(a.mantissa * power_of_two(a.exponent - top) + b.mantissa * power_of_two(b.exponent - top), top);
}

fn recall_wide(index: u32) -> Wide {
    return Wide(recall(index), bitcast<i32>(state[index + 1u]));
}

fn remember_wide(index: u32, x: Wide) {
    remember(index, x.mantissa);
    state[index + 1u] = bitcast<u32>(x.exponent);
}
