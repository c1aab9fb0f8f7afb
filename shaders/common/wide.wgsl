// Numbers beyond the range of f32.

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
