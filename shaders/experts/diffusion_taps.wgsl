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

struct Kernel {
    sharpness: f32,
    // The farthest offset that matters, and how many of its images do.
    reach: i32,
    images: i32,
}

// What the images that reflection folds onto an offset multiply its weight by.
fn folded_share(kernel: Kernel, offset: i32, bins: i32) -> f32 {
    var folded = 1.0;
    for (var image = 1; image <= kernel.images; image++) {
        let shift = f32(2 * bins * image);
        let excess = kernel.sharpness * shift * (shift + vec2f(-2.0, 2.0) * f32(offset));
        folded += dot(exp2(-min(excess, vec2f(100.0))), vec2f(1.0));
    }
    // The farthest offset is reached from both sides, and is one bin.
    return folded * select(1.0, 0.5, offset == bins);
}

fn log2_tap(kernel: Kernel, offset: i32, bins: i32) -> f32 {
    let folded = select(0.0, log2(folded_share(kernel, offset, bins)), kernel.images > 0);
    return folded - kernel.sharpness * f32(offset * offset);
}
