// The weights that diffuse a belief over one step. Twin: `diffusion/taps.rs`.

const GAUSSIAN_FROM = 1.5;

// The c, in bits, of the weights 2^(-c k²) that have this variance.
fn sharpness_for(variance: f32) -> f32 {
    if variance >= GAUSSIAN_FROM {
        return 0.5 * LOG2_E / variance;
    }
    var r = max(0.5 * variance, small_exp(-0.5 / variance));
    let near_squares = vec4f(1.0, 4.0, 9.0, 16.0);
    let far_squares = vec4f(25.0, 36.0, 49.0, 64.0);
    for (var turn = 0; turn < 4; turn++) {
        let r4 = (r * r) * (r * r);
        let r16 = (r4 * r4) * (r4 * r4);
        let near = vec4f(r, r4, r4 * r4 * r, r16) * (near_squares - variance);
        let far = r16 * vec4f(r4 * r4 * r, r16 * r4, r16 * r16 * r, r16 * r16 * r16) * (far_squares - variance);
        r -= r * (dot(near + far, vec4f(1.0)) - 0.5 * variance) / (dot(near, near_squares) + dot(far, far_squares));
    }
    return -log2(r);
}

// The weight at an offset, with the images that reflection folds onto it.
fn tap_at(offset: i32, sharpness: f32, images: i32, bins: i32) -> Wide {
    let period = f32(2 * bins);
    var folded = 1.0;
    for (var image = 1; image <= images; image++) {
        let shift = period * f32(image);
        let excess = sharpness * shift * (shift + vec2f(-2.0, 2.0) * f32(offset));
        folded += dot(exp2(-min(excess, vec2f(100.0))), vec2f(1.0));
    }
    // The middle is summed from both sides, and so is the farthest offset, which is one bin.
    let share = select(1.0, 0.5, offset == 0 || offset == bins);
    return wide_product(wide_exp2(-sharpness * f32(offset * offset)), Wide(folded * share, 0));
}
